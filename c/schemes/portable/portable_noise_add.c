#include "bytes.h"
#include "chacha.h"
#include "kernels.h"

void nttforge_chacha_noise_add(int16_t a[1024], const uint8_t seed[40])
{
    uint32_t block[16];

    for (uint32_t counter = 0; counter < 64; counter++) {
        nttforge_chacha_block(block, seed, counter);
        for (unsigned i = 0; i < 16; i++, a++) {
            /* Counting the zeros of the upper half gives 16 less its weight. */
            *a = (int16_t)(*a + nttforge_weight(block[i] ^ 0xFFFF0000) - 16);
        }
    }
}
