/* Here spectra are signed, and products lie in [0, q) with no scale factor. */
#include "modq.h"

/* (a * s + e) mod q, for a <= 5q - 1. The offset is the most negative sum, and a multiple of q. */
static uint32_t mul_add(int32_t a, int16_t s, int16_t e)
{
    return nttforge_reduce((uint32_t)(a * s + e) + 5u * NTTFORGE_Q * 32768);
}

void nttforge_mul_add_pack(uint8_t packed[56], const uint16_t a[32], const int16_t s[32],
                           const int16_t e[32])
{
    uint32_t pending = 0;
    unsigned pending_bits = 0;

    for (unsigned i = 0; i < NTTFORGE_GROUP; i++) {
        pending |= mul_add(a[i], s[i], e[i]) << pending_bits;
        for (pending_bits += 14; pending_bits >= 8; pending_bits -= 8, pending >>= 8) {
            *packed++ = (uint8_t)pending;
        }
    }
}

void nttforge_unpack_mul(int16_t r[32], const uint8_t packed[56], const int16_t s[32])
{
    for (unsigned i = 0; i < NTTFORGE_GROUP; i += 4, packed += 7) {
        int16_t fields[4];

        nttforge_unpack_four(fields, packed);
        for (unsigned j = 0; j < 4; j++) {
            r[i + j] = (int16_t)mul_add(fields[j], s[i + j], 0);
        }
    }
}
