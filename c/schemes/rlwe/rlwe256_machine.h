/* Selects what differs between processors. Each choice gives the same bytes, and defines:
 *
 *   lanes, LANES      one 32-bit word from each of LANES cipher blocks; it takes ^ and +
 *   every_lane        a word in all lanes
 *   counting_from     a word, plus the number of the lane
 *   store_blocks      writes LANES blocks, one after another
 *   ROTATE_LEFT, ROTATE_RIGHT   in place, by a literal
 *   count_thresholds  for each of LANES blocks, how many thresholds its first 14 bytes reach
 *   clear_registers   those that a call need not restore
 */
#ifndef RLWE256_MACHINE_H
#define RLWE256_MACHINE_H

#include <stdint.h>

#include "rlwe256_parameters.h"

#define NOINLINE __attribute__((noinline))

/* Hides a value from the optimiser, which could otherwise turn a mask back into a branch. */
static inline unsigned opaque(unsigned x)
{
    __asm__("" : "+r"(x));
    return x;
}

#if defined(__arm__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#include "rlwe256_neon.h"
#else

typedef uint32_t lanes;
#define LANES 1

static inline lanes every_lane(uint32_t word)
{
    return word;
}

static inline lanes counting_from(uint32_t first)
{
    return first;
}

static inline void store_blocks(uint32_t *block, lanes x0, lanes x1, lanes x2, lanes x3)
{
    block[0] = x0, block[1] = x1, block[2] = x2, block[3] = x3;
}

#ifdef __MSP430__
#include "rlwe256_msp430.h"
#else
#include "rlwe256_scalar.h"
#endif
#endif

#endif
