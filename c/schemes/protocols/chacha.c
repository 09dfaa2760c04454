#include "chacha.h"

#include "bytes.h"

static uint32_t rotate_left(uint32_t x, unsigned count)
{
    return x << count | x >> (32 - count);
}

static inline void quarter_round(uint32_t x[16], unsigned a, unsigned b, unsigned c, unsigned d)
{
    x[a] += x[b], x[d] = rotate_left(x[d] ^ x[a], 16);
    x[c] += x[d], x[b] = rotate_left(x[b] ^ x[c], 12);
    x[a] += x[b], x[d] = rotate_left(x[d] ^ x[a], 8);
    x[c] += x[d], x[b] = rotate_left(x[b] ^ x[c], 7);
}

void nttforge_chacha_block(uint32_t block[16], const uint8_t seed[40], uint32_t counter)
{
    static const uint8_t constants[] = "expand 32-byte k";
    uint32_t input[16];

    for (unsigned i = 0; i < 12; i++) {
        input[i] = nttforge_load32(i < 4 ? constants + 4 * i : seed + 4 * (i - 4));
    }
    input[12] = counter;
    input[13] = 0;
    input[14] = nttforge_load32(seed + 32);
    input[15] = nttforge_load32(seed + 36);

    nttforge_copy(block, input, sizeof input);
    for (unsigned round = 0; round < 20; round += 2) {
        quarter_round(block, 0, 4, 8, 12);
        quarter_round(block, 1, 5, 9, 13);
        quarter_round(block, 2, 6, 10, 14);
        quarter_round(block, 3, 7, 11, 15);
        quarter_round(block, 0, 5, 10, 15);
        quarter_round(block, 1, 6, 11, 12);
        quarter_round(block, 2, 7, 8, 13);
        quarter_round(block, 3, 4, 9, 14);
    }
    for (unsigned i = 0; i < 16; i++) {
        block[i] += input[i];
    }
}
