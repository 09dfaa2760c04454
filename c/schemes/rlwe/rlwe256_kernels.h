/* The arithmetic mod q, which is generated assembly or else rlwe256_portable.c.
 *
 * Arrays are aligned to RLWE256_ALIGN bytes. A spectrum is in bit-reversed order, and may hold any
 * 13-bit values. Every output lies in [0, q). r may be the very same array as a or b. */
#ifndef RLWE256_KERNELS_H
#define RLWE256_KERNELS_H

#include "rlwe256_parameters.h"

/* Takes noise, with or without a message: -RLWE256_BOUND <= a[i] <= (q - 1) / 2 + RLWE256_BOUND. */
void nttforge_rlwe256_ntt(int16_t *a);
void nttforge_rlwe256_invntt(int16_t *a);
void nttforge_rlwe256_pointwise(int16_t *r, const int16_t *a, const int16_t *b);
void nttforge_rlwe256_add(int16_t *r, const int16_t *a, const int16_t *b);
void nttforge_rlwe256_sub(int16_t *r, const int16_t *a, const int16_t *b);

#endif
