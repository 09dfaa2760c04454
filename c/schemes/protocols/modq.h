/* Arithmetic mod q = 12289 on secrets: no branch, no division, and no multiply wider than 32 bits,
 * whose time varies on some cores. */
#ifndef NTTFORGE_MODQ_H
#define NTTFORGE_MODQ_H

#include "bytes.h"
#include "kernels.h"

#define NTTFORGE_RECIPROCAL 43687u /* floor(2^29 / q) */

/* floor(x / q) mod 8, for x < 24q. */
static inline uint32_t nttforge_quotient(uint32_t x)
{
    return (x + 1) * NTTFORGE_RECIPROCAL >> 29;
}

/* x mod q, for -4q <= x < 4q. */
static inline uint32_t nttforge_canonical(int32_t x)
{
    uint32_t positive = (uint32_t)(x + 4 * NTTFORGE_Q);

    return positive - NTTFORGE_Q * nttforge_quotient(positive);
}

/* x mod q, for any x. */
static inline uint32_t nttforge_reduce(uint32_t x)
{
    x -= NTTFORGE_Q * ((x >> 16) * NTTFORGE_RECIPROCAL >> 13); /* now below 8q */
    return x - NTTFORGE_Q * nttforge_quotient(x);
}

/* The four 14-bit fields in seven bytes. */
static inline void nttforge_unpack_four(int16_t fields[4], const uint8_t packed[7])
{
    uint32_t low = nttforge_load32(packed), high = nttforge_load32(packed + 3);

    fields[0] = (int16_t)(low & 0x3FFF);
    fields[1] = (int16_t)(low >> 14 & 0x3FFF);
    fields[2] = (int16_t)(high >> 4 & 0x3FFF);
    fields[3] = (int16_t)(high >> 18);
}

/* 1 if a < b, otherwise 0, for |a - b| < 2^31. */
static inline uint32_t nttforge_less(int32_t a, int32_t b)
{
    return nttforge_opaque(nttforge_opaque((uint32_t)(a - b)) >> 31);
}

static inline int32_t nttforge_magnitude(int32_t x)
{
    int32_t negative = (int32_t)nttforge_less(x, 0);

    return (x ^ -negative) + negative;
}

#endif
