/* Everything that takes time in the protocols. A back end defines these functions: the C in
 * c/schemes/portable, generated assembly, or some groups from each.
 *
 * Rules for all of them:
 *   - Every pointer is aligned to 4 bytes, byte arrays included. The callers deal with messages
 *     at other addresses.
 *   - Every size is fixed, so each function has one control path. No branch, address or
 *     variable-time instruction depends on the contents of a buffer.
 *   - A buffer that is written overlaps no other, except where stated.
 *   - Bit i of a byte array is bit i % 8 of byte i / 8, and q = 12289.
 *
 * Polynomials are arrays of int16_t in one of three forms:
 *   coefficients  Signed values, meant mod q. The protocols read and write these.
 *   spectrum      What a forward transform gives, or any value in [0, 16383]. No scale factor.
 *                 The back end chooses whether the words are read as signed or as unsigned.
 *   product       What nttforge_unpack_mul gives and an inverse transform takes. The back end
 *                 chooses the signedness, the range and a scale factor.
 * The protocols only copy spectra and products from one function to the next. `nttforge export`
 * fits each generated transform to the contracts of its neighbours.
 */
#ifndef NTTFORGE_KERNELS_H
#define NTTFORGE_KERNELS_H

#include <stdint.h>

#define NTTFORGE_Q 12289

/* ---- Keccak-f[1600] ----
 * The layout of the state belongs to the back end (interleaved, rotated, in any order), except
 * that 50 zero words are the zero state. Absorbing and extracting always cover the first 21 lanes,
 * the rate of SHAKE-128. A sponge with a shorter rate absorbs zeros and ignores what it extracts
 * beyond its rate. */

#define NTTFORGE_KECCAK_BLOCK_BYTES 168

void nttforge_keccak_permute(uint32_t state[50]);

/* XORs `block` into the first 168 bytes of the state, as FIPS 202 numbers them. */
void nttforge_keccak_absorb(uint32_t state[50], const uint8_t block[168]);

/* words[i] = byte 2i of the state + 256 * byte 2i + 1. */
void nttforge_keccak_extract(uint16_t words[84], const uint32_t state[50]);

/* ---- Noise from ChaCha20 ----
 * `seed` is the 32-byte key and then the 8-byte nonce; the 64-bit block counter starts at 0. With
 * B the key stream and wt the number of one bits, noise entry i is
 * wt(B[4i]) + wt(B[4i + 1]) - wt(B[4i + 2]) - wt(B[4i + 3]), in [-16, 16]. */

/* a[i] = entry i. */
void nttforge_chacha_noise(int16_t a[1024], const uint8_t seed[40]);

/* a[i] += entry i, for |a[i]| <= 32751. A back end short of flash may define only this one. */
void nttforge_chacha_noise_add(int16_t a[1024], const uint8_t seed[40]);

/* ---- Products in the transform domain ----
 * These work on a group of 32 entries. Packed, a group is the 56 little-endian bytes of the sum of
 * field[i] * 2^(14i). */

#define NTTFORGE_GROUP 32
#define NTTFORGE_GROUP_BYTES 56

/* Field i = (a[i] * s[i] + e[i]) mod q, in [0, q). a[i] <= 61444; s and e are spectra. */
void nttforge_mul_add_pack(uint8_t packed[56], const uint16_t a[32], const int16_t s[32],
                           const int16_t e[32]);

/* r[i] = field i * s[i], as a product. Any 14-bit field is accepted; s is a spectrum, and r may be
 * the very same array. */
void nttforge_unpack_mul(int16_t r[32], const uint8_t packed[56], const int16_t s[32]);

/* ---- Reconciliation of NewHope (USENIX 2016) ----
 * v holds coefficients from nttforge_newhope1024_invntt, for HelpRec with noise in [-16, 16]
 * added. Only v mod q matters. Hint i is bits 2i and 2i + 1 of `hints`. */

/* On entry `bits` is the dither. On return `hints` is HelpRec(v, dither) and `bits` is
 * Rec(v, hints). */
void nttforge_help_rec(uint8_t hints[256], uint8_t bits[32], const int16_t v[1024]);

/* bits = Rec(v, hints), for any hints. */
void nttforge_rec(uint8_t bits[32], const uint8_t hints[256], const int16_t v[1024]);

/* ---- Transforms, all in place ----
 * Entry k of a spectrum in natural order is the polynomial's value at psi^(2k + 1). The inverses
 * include 1/n, and give coefficients in natural order with |a[i]| <= 32751. */

/* NewHope: psi = 7 for n = 1024, and 10968 for n = 512.
 *   ntt     coefficients in [-16, 16] in bit-reversed order, to a spectrum in natural order
 *   bitrev  a product in natural order, to bit-reversed order
 *   invntt  a product in bit-reversed order, to coefficients */
void nttforge_newhope1024_ntt(int16_t a[1024]);
void nttforge_newhope1024_bitrev(int16_t a[1024]);
void nttforge_newhope1024_invntt(int16_t a[1024]);
void nttforge_newhope512_ntt(int16_t a[512]);
void nttforge_newhope512_bitrev(int16_t a[512]);
void nttforge_newhope512_invntt(int16_t a[512]);

/* HILA5: psi = 1945. Its spectra carry a factor of 27, which the caller puts on the noise.
 *   ntt     coefficients in [-432, 432] in natural order, to a spectrum in bit-reversed order
 *   invntt  a product in bit-reversed order, to coefficients divided by 27^2 */
void nttforge_hila5_ntt(int16_t a[1024]);
void nttforge_hila5_invntt(int16_t a[1024]);

#endif
