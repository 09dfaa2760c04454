/* Binomial noise straight from randombytes, with no seed expansion. */
#ifndef NTTFORGE_RANDOM_NOISE_H
#define NTTFORGE_RANDOM_NOISE_H

#include <stddef.h>
#include <stdint.h>

#define NTTFORGE_NOISE_MAX_BATCH 16

/* Draws 4096 bytes, and adds factor * (the number of one bits in bytes 4i..4i+3, less 16) to a[i].
 * Each request to randombytes is for `batch` entries: 1, 2, 4, 8 or 16. Returns 0, or -1 if a
 * request failed. */
int nttforge_random_noise_add(int16_t a[1024], int32_t factor, size_t batch);

#endif
