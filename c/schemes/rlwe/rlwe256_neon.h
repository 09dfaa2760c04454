/* rlwe256_machine.h for NEON: four blocks at once. */
#include <arm_neon.h>

typedef uint32x4_t lanes;
#define LANES 4

#define ROTATE_LEFT(x, n) ((x) = vsriq_n_u32(vshlq_n_u32(x, n), x, 32 - (n)))
#define ROTATE_RIGHT(x, n) ROTATE_LEFT(x, 32 - (n))

static inline lanes every_lane(uint32_t word)
{
    return vdupq_n_u32(word);
}

static inline lanes counting_from(uint32_t first)
{
    const lanes numbers = {0, 1, 2, 3};

    return numbers + every_lane(first);
}

static inline void store_blocks(uint32_t *blocks, lanes x0, lanes x1, lanes x2, lanes x3)
{
    const uint32x4x4_t words = {{x0, x1, x2, x3}};

    vst4q_u32(blocks, words);
}

/* Limbs have 28 bits, so a difference is negative just if it borrows. */
static inline int32x4_t limb_difference(lanes u, const uint32_t *threshold)
{
    return vreinterpretq_s32_u32(u - vld1q_dup_u32(threshold));
}

static inline void count_thresholds(int16_t counts[4], const uint32_t blocks[16])
{
    const uint32x4x4_t words = vld4q_u32(blocks);
    const lanes limb = every_lane(0x0FFFFFFF), *w = words.val;
    const lanes u0 = w[0] & limb, u1 = (w[0] >> 28 | w[1] << 4) & limb;
    const lanes u2 = (w[1] >> 24 | w[2] << 8) & limb, u3 = (w[2] >> 20 | w[3] << 12) & limb;
    const uint32_t *t = nttforge_rlwe256_thresholds;
    int32x4_t reached = vdupq_n_s32(RLWE256_BOUND);

    /* A row is one chain of slow steps, so several must overlap. */
#pragma GCC unroll 6
    for (unsigned row = 0; row < RLWE256_BOUND; row++, t += 4) {
        int32x4_t difference = limb_difference(u0, t);

        difference = vsraq_n_s32(limb_difference(u1, t + 1), difference, 31);
        difference = vsraq_n_s32(limb_difference(u2, t + 2), difference, 31);
        difference = vsraq_n_s32(limb_difference(u3, t + 3), difference, 31);
        reached = vsraq_n_s32(reached, difference, 31);
    }
    vst1_s16(counts, vmovn_s32(reached));
}

static inline void clear_registers(void)
{
    __asm__ volatile(".irp n, 0, 1, 2, 3, 8, 9, 10, 11, 12, 13, 14, 15\n\t"
                     "vmov.i32 q\\n, #0\n\t"
                     ".endr\n\t"
                     "mov r1, #0\n\tmov r2, #0\n\tmov r3, #0\n\tmov r12, #0"
                     :
                     :
                     : "r1", "r2", "r3", "r12", "q0", "q1", "q2", "q3", "q8", "q9", "q10", "q11",
                       "q12", "q13", "q14", "q15");
}
