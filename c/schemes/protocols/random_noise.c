#include "random_noise.h"

#include "bytes.h"
#include "randombytes.h"

static inline void add_weights(int16_t *a, const uint32_t *words, int32_t factor, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        a[i] = (int16_t)(a[i] + factor * (nttforge_weight(words[i]) - 16));
    }
}

int nttforge_random_noise_add(int16_t a[1024], int32_t factor, size_t batch)
{
    uint32_t words[NTTFORGE_NOISE_MAX_BATCH]; /* a word's weight does not depend on byte order */
    const int16_t *end = a + 1024;
    uint32_t twin = ~(uint32_t)1024; /* the complement of what is left */

    while (a != end) {
        if (randombytes((uint8_t *)words, batch * sizeof *words) != 0) {
            return -1;
        }
        NTTFORGE_TWICE(a, batch * sizeof *a, sizeof words, add_weights(a, words, factor, batch));
        a += batch;
        twin = NTTFORGE_KEEP(twin + (uint32_t)batch);
    }
    NTTFORGE_EXPECT_ZERO(~twin);
    return 0;
}
