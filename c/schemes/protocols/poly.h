/* Whole-polynomial products between spectra and messages. A message may lie at any address; a
 * polynomial is aligned to 4 bytes. n is a multiple of 32. */
#ifndef NTTFORGE_POLY_H
#define NTTFORGE_POLY_H

#include "sponge.h"

#define NTTFORGE_SEED_BYTES 32
#define NTTFORGE_PACKED_BYTES(n) ((n) * 7 >> 2)

/* packed = Pack14(a * s + e), with a sampled by rejection from a sponge that has absorbed its seed.
 * The polynomial a is never stored. e holds the bytes of a spectrum, at any address: it may be
 * parked where `packed` starts, since writing trails reading. If e is NULL, `packed` holds
 * Pack14(e) on entry, which is slower but needs no more room than the result.
 * Time and addresses depend on the sponge's output, so the seed must be public. */
void nttforge_uniform_mul_add_pack(uint8_t *packed, struct nttforge_sponge *sponge,
                                   const int16_t *s, const void *e, size_t n);

/* r = Unpack14(packed) * s, as a product. r may be s. */
void nttforge_poly_unpack_mul(int16_t *r, const uint8_t *packed, const int16_t *s, size_t n);

/* Pack14 and Unpack14 of a spectrum. */
void nttforge_poly_pack(uint8_t *packed, const int16_t *s, size_t n);
void nttforge_poly_unpack(int16_t *s, const uint8_t *packed, size_t n);

#endif
