/* The Knuth-Yao sampler. Its time and its addresses depend on the noise that it draws. */
#include "rlwe256_stream.h"

#define UNFINISHED 0x80 /* in a look-up table: the other bits are the walk's distance */
#define LEVELS_LOOKED_UP 13

static unsigned weight(unsigned byte)
{
    byte -= byte >> 1 & 0x55;
    byte = (byte & 0x33) + (byte >> 2 & 0x33);
    return (byte + (byte >> 4)) & 0x0F;
}

/* The place of the one bit that has `skipped` others below it. */
static unsigned place_of_one(unsigned byte, unsigned skipped)
{
    unsigned place = 0;

    for (; !(byte & 1) || skipped-- > 0; byte >>= 1) {
        place++;
    }
    return place;
}

/* Goes on after the first table. The probabilities sum to 1, so the walk ends within the matrix. */
static unsigned finish_walk(struct rlwe256_stream *stream, unsigned *used, unsigned distance)
{
    unsigned bits = next_byte(stream, used), bits_left = 3;
    const unsigned entry = nttforge_rlwe256_levels_9_to_13[distance << 5 | bits >> 3];

    if (!(entry & UNFINISHED)) {
        return entry;
    }
    distance = entry - UNFINISHED;
    for (unsigned level = LEVELS_LOOKED_UP;; level++) {
        const uint8_t *column = nttforge_rlwe256_matrix[level];

        if (bits_left == 0) {
            bits = next_byte(stream, used), bits_left = 8;
        }
        distance = 2 * distance + (bits >> --bits_left & 1);
        for (unsigned row = 0; row <= RLWE256_BOUND; row += 8) {
            const unsigned byte = *column++;

            if (byte != 0) {
                const unsigned leaves = weight(byte);

                if (distance < leaves) {
                    return row + place_of_one(byte, distance);
                }
                distance -= leaves;
            }
        }
    }
}

/* Fisher-Yates. It parts each coefficient's place from the time that it took to draw. */
static void shuffle(int16_t a[RLWE256_N], struct rlwe256_stream *stream, unsigned used)
{
    unsigned last = RLWE256_N - 1;

    for (unsigned mask = RLWE256_N - 1; mask > 0; mask >>= 1) {
        while (last > mask >> 1) {
            const unsigned other = next_byte(stream, &used) & mask;

            if (other <= last) {
                const int16_t swapped = a[other];

                a[other] = a[last];
                a[last--] = swapped;
            }
        }
    }
}

void nttforge_rlwe256_sample_knuth_yao(int16_t a[RLWE256_N], struct rlwe256_stream *stream)
{
    unsigned used = STREAM_BYTES;

    for (int16_t *next = a; next != a + RLWE256_N;) {
        /* The one bit above the signs marks their end. */
        for (unsigned signs = next_byte(stream, &used) | 0x100; signs != 1; signs >>= 1) {
            const unsigned negative = signs & 1;
            unsigned magnitude = nttforge_rlwe256_levels_1_to_8[next_byte(stream, &used)];

            if (__builtin_expect(magnitude & UNFINISHED, 0)) {
                magnitude = finish_walk(stream, &used, magnitude - UNFINISHED);
            }
            *next++ = (int16_t)((magnitude ^ (0 - negative)) + negative);
        }
    }
    shuffle(a, stream, used);
}
