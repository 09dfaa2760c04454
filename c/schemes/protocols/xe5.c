#include "xe5.h"

#include "bytes.h"

#define DATA_BITS 256
#define WORDS 8

/* The first 16 checks each cover 16 neighbouring data bits. Then come nine fields of these lengths,
 * in which check c covers the data bits that are c modulo the length. */
#define RUN_CHECKS 16
static const uint8_t field_lengths[] = {16, 17, 31, 19, 29, 23, 25, 27, 37};

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* XORs `count` bits of `from` into `to`, in pieces that cross no word boundary of either. */
static void xor_bits(uint32_t *to, unsigned to_at, const uint32_t *from, unsigned from_at,
                     unsigned count)
{
    while (count > 0) {
        unsigned piece = smaller(count, smaller(32 - (to_at & 31), 32 - (from_at & 31)));
        uint32_t bits = from[from_at >> 5] >> (from_at & 31) & 0xFFFFFFFF >> (32 - piece);

        to[to_at >> 5] ^= bits << (to_at & 31);
        to_at += piece;
        from_at += piece;
        count -= piece;
    }
}

void nttforge_xe5_add_parity(uint32_t checks[8], const uint32_t data[8])
{
    unsigned field_at = RUN_CHECKS;

    for (unsigned run = 0; run < RUN_CHECKS; run++) {
        uint32_t bits = data[run >> 1] >> 16 * (run & 1) & 0xFFFF;

        checks[0] ^= (uint32_t)(nttforge_weight(bits) & 1) << run;
    }
    for (unsigned field = 0; field < sizeof field_lengths; field++) {
        unsigned length = field_lengths[field];

        for (unsigned at = 0; at < DATA_BITS; at += length) {
            xor_bits(checks, field_at, data, at, smaller(length, DATA_BITS - at));
        }
        field_at += length;
    }
}

void nttforge_xe5_correct(uint32_t data[8], const uint32_t syndrome[8])
{
    uint32_t votes[4][WORDS]; /* a 4-bit counter for each data bit, one binary digit a row */
    unsigned field_at = RUN_CHECKS;

    nttforge_wipe(votes, sizeof votes);
    for (unsigned run = 0; run < RUN_CHECKS; run++) {
        votes[0][run >> 1] |= 0xFFFF * nttforge_opaque(syndrome[0] >> run & 1) << 16 * (run & 1);
    }
    for (unsigned field = 0; field < sizeof field_lengths; field++) {
        unsigned length = field_lengths[field];
        uint32_t carry[WORDS];

        nttforge_wipe(carry, sizeof carry);
        for (unsigned at = 0; at < DATA_BITS; at += length) {
            xor_bits(carry, at, syndrome, field_at, smaller(length, DATA_BITS - at));
        }
        for (unsigned digit = 0; digit < 4; digit++) {
            for (unsigned i = 0; i < WORDS; i++) {
                votes[digit][i] ^= carry[i];
                carry[i] &= ~votes[digit][i];
            }
        }
        field_at += length;
    }
    for (unsigned i = 0; i < WORDS; i++) {
        data[i] ^= votes[3][i] | (votes[2][i] & votes[1][i]);
    }
}
