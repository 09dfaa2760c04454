#include "rlwe256_bytes.h"

#include "rlwe256_machine.h"

void nttforge_rlwe256_pack(uint8_t bytes[PACKED_BYTES], const int16_t a[RLWE256_N])
{
    const uint16_t *x = (const uint16_t *)a;

    for (const uint16_t *end = x + RLWE256_N; x != end; x += 8, bytes += 13) {
        const unsigned x0 = x[0], x1 = x[1], x2 = x[2], x3 = x[3];
        const unsigned x4 = x[4], x5 = x[5], x6 = x[6], x7 = x[7];

        bytes[0] = (uint8_t)x0;
        bytes[1] = (uint8_t)(x0 >> 8 | x1 << 5);
        bytes[2] = (uint8_t)(x1 >> 3);
        bytes[3] = (uint8_t)(x1 >> 11 | x2 << 2);
        bytes[4] = (uint8_t)(x2 >> 6 | x3 << 7);
        bytes[5] = (uint8_t)(x3 >> 1);
        bytes[6] = (uint8_t)(x3 >> 9 | x4 << 4);
        bytes[7] = (uint8_t)(x4 >> 4);
        bytes[8] = (uint8_t)(x4 >> 12 | x5 << 1);
        bytes[9] = (uint8_t)(x5 >> 7 | x6 << 6);
        bytes[10] = (uint8_t)(x6 >> 2);
        bytes[11] = (uint8_t)(x6 >> 10 | x7 << 3);
        bytes[12] = (uint8_t)(x7 >> 5);
    }
}

/* Entry i of eight. Nothing here needs more than 16 bits. */
__attribute__((always_inline)) static inline int16_t entry(const uint8_t bytes[13], unsigned i)
{
    const uint8_t *first = bytes + 13 * i / 8;
    const unsigned shift = 13 * i % 8;
    unsigned x = (first[0] | (unsigned)first[1] << 8) >> shift;

    if (shift > 3) {
        x |= (unsigned)first[2] << (16 - shift);
    }
    return (int16_t)(x & 0x1FFF);
}

void nttforge_rlwe256_unpack(int16_t a[RLWE256_N], const uint8_t bytes[PACKED_BYTES])
{
    for (const int16_t *end = a + RLWE256_N; a != end; a += 8, bytes += 13) {
        const int16_t x0 = entry(bytes, 0), x1 = entry(bytes, 1), x2 = entry(bytes, 2);
        const int16_t x3 = entry(bytes, 3), x4 = entry(bytes, 4), x5 = entry(bytes, 5);
        const int16_t x6 = entry(bytes, 6), x7 = entry(bytes, 7);

        a[0] = x0, a[1] = x1, a[2] = x2, a[3] = x3, a[4] = x4, a[5] = x5, a[6] = x6, a[7] = x7;
    }
}

void nttforge_rlwe256_add_message(int16_t a[RLWE256_N], const uint8_t m[RLWE256_N / 8])
{
    for (unsigned i = 0; i < RLWE256_N / 8; i++) {
        for (unsigned bits = m[i], left = 8; left > 0; left--, bits >>= 1, a++) {
            *a = (int16_t)(*a + (int)((0 - opaque(bits & 1)) & RLWE256_Q / 2));
        }
    }
}

void nttforge_rlwe256_read_message(uint8_t m[RLWE256_N / 8], const int16_t a[RLWE256_N])
{
    const unsigned low = RLWE256_Q / 4, high = RLWE256_Q - low;

    for (unsigned i = 0; i < RLWE256_N / 8; i++) {
        unsigned bits = 0;

        for (unsigned left = 8; left > 0; left--) {
            const unsigned x = (unsigned)*a++;

            /* Both differences are negative just if low < x < high. */
            bits = bits >> 1 | (opaque((low - x) & (x - high)) & 0x8000);
        }
        m[i] = (uint8_t)(bits >> 8);
    }
}
