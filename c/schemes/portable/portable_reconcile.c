/* HelpRec and Rec. Key bit i comes from the four entries i + 256j. */
#include "modq.h"

#define Q NTTFORGE_Q

static uint32_t hint_at(const uint8_t hints[256], unsigned position)
{
    return (uint32_t)hints[position >> 2] >> 2 * (position & 3) & 3;
}

void nttforge_help_rec(uint8_t hints[256], uint8_t bits[32], const int16_t v[1024])
{
    nttforge_wipe(hints, 256);
    for (unsigned i = 0; i < 256; i++) {
        uint32_t multiples[4]; /* of q in x; half of one, rounded either way, is a lattice point */
        uint32_t round_down, last;
        int32_t distance = 0;

        for (unsigned j = 0; j < 4; j++) {
            uint32_t x = 8 * nttforge_canonical(v[i + 256 * j]) + 4 * nttforge_bit(bits, i);

            multiples[j] = nttforge_quotient(x);
            distance += nttforge_magnitude((int32_t)x - 2 * Q * (int32_t)((multiples[j] + 1) >> 1));
        }
        round_down = 1 - nttforge_less(distance, 2 * Q);
        last = (multiples[3] + 1 - round_down) >> 1;
        for (unsigned j = 0; j < 4; j++) {
            uint32_t point = (multiples[j] + 1 - round_down) >> 1;
            uint32_t hint = j < 3 ? point - last : round_down + 2 * last;

            hints[(i >> 2) + 64 * j] |= (uint8_t)((hint & 3) << 2 * (i & 3));
        }
    }
    nttforge_rec(bits, hints, v);
}

void nttforge_rec(uint8_t bits[32], const uint8_t hints[256], const int16_t v[1024])
{
    nttforge_wipe(bits, 32);
    for (unsigned i = 0; i < 256; i++) {
        int32_t distance = 0;

        for (unsigned j = 0; j < 4; j++) {
            uint32_t own = j < 3 ? hint_at(hints, i + 256 * j) : 0;
            uint32_t centre = 2 * own + hint_at(hints, i + 768);
            int32_t y = 8 * (int32_t)nttforge_canonical(v[i + 256 * j]) - Q * (int32_t)(centre & 7);

            /* |y| < 8q, so the nearest multiple of 8q is 0 or the next one out. */
            distance += 4 * Q - nttforge_magnitude(nttforge_magnitude(y) - 4 * Q);
        }
        bits[i >> 3] |= (uint8_t)(nttforge_less(distance, 8 * Q) << (i & 7));
    }
}
