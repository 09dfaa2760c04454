/* The constant-time sampler: each block of the stream is compared with a whole cumulative table. */
#include "rlwe256_stream.h"

/* A function of its own, so that its loop has every register. */
NOINLINE static void draw_magnitudes(int16_t *a, const uint32_t *blocks)
{
    count_thresholds(a, blocks);
}

void nttforge_rlwe256_sample_by_scan(int16_t a[RLWE256_N], struct rlwe256_stream *stream)
{
    for (const int16_t *end = a + RLWE256_N; a != end; a += STREAM_BLOCKS) {
        nttforge_rlwe256_refill(stream);
        for (unsigned i = 0; i < STREAM_BLOCKS; i += LANES) {
            draw_magnitudes(a + i, stream->words + 4 * i);
        }
        for (unsigned i = 0; i < STREAM_BLOCKS; i++) {
            const unsigned negative = opaque((unsigned)(stream->words[4 * i + 3] >> 16) & 1);

            a[i] = (int16_t)(((unsigned)a[i] ^ (0 - negative)) + negative);
        }
    }
}
