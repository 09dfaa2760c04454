/* The block cipher LEA-128, on LANES blocks at once. */
#include "rlwe256_stream.h"

static lanes key_word(const uint8_t bytes[4])
{
    const unsigned low = bytes[0] | (unsigned)bytes[1] << 8;
    const unsigned high = bytes[2] | (unsigned)bytes[3] << 8;

    return every_lane((uint32_t)high << 16 | low);
}

#define NEXT_KEY(t, bits)      \
    do {                       \
        t += delta;            \
        ROTATE_LEFT(t, bits);  \
        ROTATE_LEFT(delta, 1); \
        *round_key++ = t;      \
    } while (0)

void nttforge_rlwe256_set_key(struct rlwe256_stream *stream, const uint8_t key[LEA_KEY_BYTES])
{
    lanes t0 = key_word(key), t1 = key_word(key + 4), t2 = key_word(key + 8);
    lanes t3 = key_word(key + 12), *round_key = stream->round_keys, deltas[4];

    /* Round i starts from constant i mod 4 rotated by i, and leaves it rotated for round i + 4. */
    deltas[0] = every_lane(0xC3EFE9DB), deltas[1] = every_lane(0x44626B02);
    deltas[2] = every_lane(0x79E27C8A), deltas[3] = every_lane(0x78DF30EC);
    ROTATE_LEFT(deltas[1], 1);
    ROTATE_LEFT(deltas[2], 2);
    ROTATE_LEFT(deltas[3], 3);
    for (unsigned round = 0; round < LEA_ROUNDS; round++) {
        lanes delta = deltas[round & 3];

        NEXT_KEY(t0, 1);
        NEXT_KEY(t1, 3);
        NEXT_KEY(t2, 6);
        NEXT_KEY(t3, 11);
        deltas[round & 3] = delta;
    }
}

/* Leaves the block in (b, c, d, a), so four rounds need no move. */
#define ROUND(a, b, c, d)                \
    do {                                 \
        d = (c ^ key[3]) + (d ^ key[1]); \
        c = (b ^ key[2]) + (c ^ key[1]); \
        b = (a ^ key[0]) + (b ^ key[1]); \
        ROTATE_RIGHT(d, 3);              \
        ROTATE_RIGHT(c, 5);              \
        ROTATE_LEFT(b, 9);               \
        key += 4;                        \
    } while (0)

void nttforge_rlwe256_refill(struct rlwe256_stream *stream)
{
    for (unsigned block = 0; block < STREAM_BLOCKS; block += LANES) {
        lanes x0 = counting_from(stream->counter[0]), x1 = every_lane(stream->counter[1]);
        lanes x2 = every_lane(stream->counter[2]), x3 = every_lane(stream->counter[3]);

        for (const lanes *key = stream->round_keys; key != stream->round_keys + 4 * LEA_ROUNDS;) {
            ROUND(x0, x1, x2, x3);
            ROUND(x1, x2, x3, x0);
            ROUND(x2, x3, x0, x1);
            ROUND(x3, x0, x1, x2);
        }
        store_blocks(stream->words + 4 * block, x0, x1, x2, x3);
        stream->counter[0] += LANES;
    }
}
