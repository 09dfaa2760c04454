/* Between polynomials and bytes, in constant time. */
#ifndef RLWE256_BYTES_H
#define RLWE256_BYTES_H

#include "rlwe256_parameters.h"

#define PACKED_BYTES (RLWE256_N / 8 * 13)

/* Entry i is bits 13 i to 13 i + 12 of the bytes, read as one little-endian number. */
void nttforge_rlwe256_pack(uint8_t bytes[PACKED_BYTES], const int16_t a[RLWE256_N]);
void nttforge_rlwe256_unpack(int16_t a[RLWE256_N], const uint8_t bytes[PACKED_BYTES]);

/* Adds (q - 1) / 2 for each one bit. */
void nttforge_rlwe256_add_message(int16_t a[RLWE256_N], const uint8_t m[RLWE256_N / 8]);

/* A one bit for each coefficient in [0, q) that is nearer to q / 2 than to 0 or q. */
void nttforge_rlwe256_read_message(uint8_t m[RLWE256_N / 8], const int16_t a[RLWE256_N]);

#endif
