/* rlwe256_machine.h for the MSP430. It shifts one bit at a time, and C cannot reach its carry. */

/* In `steps`, %0 and %1 are the low and high halves of x, and %2 is spare. */
#define ON_HALVES(x, steps)                                               \
    do {                                                                  \
        uint16_t low = (uint16_t)(x), high = (uint16_t)((x) >> 16), spare; \
        __asm__(steps : "+r"(low), "+r"(high), "=&r"(spare) : : "cc");    \
        (x) = (uint32_t)high << 16 | low;                                 \
    } while (0)

#define REPEAT(count, steps) ".rept " count "\n\t" steps "\n\t.endr\n\t"
#define BYTE_LEFT "swpb %0\n\tswpb %1\n\tmov.b %0, %2\n\txor.b %1, %2\n\txor %2, %0\n\txor %2, %1"
#define BIT_LEFT "rla %0\n\trlc %1\n\tadc %0"
#define BIT_RIGHT "bit #1, %0\n\trrc %1\n\trrc %0"

#define ROTATE_LEFT(x, n) ON_HALVES(x, REPEAT(#n " / 8", BYTE_LEFT) REPEAT(#n " & 7", BIT_LEFT))
#define ROTATE_RIGHT(x, n) ON_HALVES(x, REPEAT(#n, BIT_RIGHT))

#define SUBTRACT_LIMB(u) "mov @%[t]+, %[limb]\n\tsubc %[" #u "], %[limb]\n\t"

static inline void count_thresholds(int16_t *count, const uint32_t block[4])
{
    typedef uint16_t __attribute__((may_alias)) half;
    const half *u = (const half *)block;
    const uint16_t *t = nttforge_rlwe256_thresholds, *const end = t + 7 * RLWE256_BOUND;
    uint16_t above = 0, limb;

    while (t != end) {
        /* threshold - u - 1 leaves the carry set just if the threshold is above u. */
        __asm__("clrc\n\t" SUBTRACT_LIMB(u0) SUBTRACT_LIMB(u1) SUBTRACT_LIMB(u2) SUBTRACT_LIMB(u3)
                    SUBTRACT_LIMB(u4) SUBTRACT_LIMB(u5) SUBTRACT_LIMB(u6) "adc %[above]"
                : [t] "+&r"(t), [above] "+&r"(above), [limb] "=&r"(limb)
                : [u0] "r"(u[0]), [u1] "r"(u[1]), [u2] "r"(u[2]), [u3] "r"(u[3]), [u4] "r"(u[4]),
                  [u5] "r"(u[5]), [u6] "r"(u[6])
                : "cc");
    }
    *count = (int16_t)(RLWE256_BOUND - above);
}

/* The multiplier's operands and result outlast a call too. */
static inline void clear_registers(void)
{
#if RLWE256_MULTIPLIER_BASE
    volatile uint16_t *const multiplier = (volatile uint16_t *)RLWE256_MULTIPLIER_BASE;

    multiplier[3] = 0; /* MACS */
    multiplier[2] = 0; /* MAC */
    multiplier[1] = 0; /* MPYS */
    multiplier[0] = 0; /* MPY */
    multiplier[4] = 0; /* OP2, which makes the result 0 * 0 */
#endif
    __asm__ volatile("clr r11\n\tclr r13\n\tclr r14\n\tclr r15" : : : "r11", "r13", "r14", "r15");
}
