/* Random bytes: LEA-128 in counter mode. Block i of stream s encrypts the words (i, s, 0, 0). */
#ifndef RLWE256_STREAM_H
#define RLWE256_STREAM_H

#include "rlwe256_machine.h"

#define LEA_KEY_BYTES 16
#define LEA_ROUNDS 24
#define STREAM_BLOCKS 4
#define STREAM_BYTES (16 * STREAM_BLOCKS)

struct rlwe256_stream {
    uint32_t words[STREAM_BYTES / 4];
    uint32_t counter[4];
    lanes round_keys[4 * LEA_ROUNDS];
};

void nttforge_rlwe256_set_key(struct rlwe256_stream *stream, const uint8_t key[LEA_KEY_BYTES]);

/* Puts the next STREAM_BLOCKS blocks into words. */
void nttforge_rlwe256_refill(struct rlwe256_stream *stream);

static inline void start_stream(struct rlwe256_stream *stream, unsigned number)
{
    stream->counter[0] = stream->counter[2] = stream->counter[3] = 0;
    stream->counter[1] = number;
}

/* The reader keeps `used`, so that it can stay in a register. It starts at STREAM_BYTES. */
static inline unsigned next_byte(struct rlwe256_stream *stream, unsigned *used)
{
    const unsigned byte_order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 3 : 0;

    if (__builtin_expect(*used == STREAM_BYTES, 0)) {
        nttforge_rlwe256_refill(stream);
        *used = 0;
    }
    return ((const uint8_t *)stream->words)[(*used)++ ^ byte_order];
}

/* Fill a with Gaussian noise, from a stream that was just started. Only the first takes the same
 * time for every key. */
void nttforge_rlwe256_sample_by_scan(int16_t a[RLWE256_N], struct rlwe256_stream *stream);
void nttforge_rlwe256_sample_knuth_yao(int16_t a[RLWE256_N], struct rlwe256_stream *stream);

#endif
