/* XE5, HILA5's error-correcting code: 240 check bits that mend any 5 errors. Constant time.
 * Bit i of an array is bit i % 32 of word i / 32. */
#ifndef NTTFORGE_XE5_H
#define NTTFORGE_XE5_H

#include <stdint.h>

/* checks ^= Parity(data). */
void nttforge_xe5_add_parity(uint32_t checks[8], const uint32_t data[8]);

/* Flips each data bit for which at least 6 of its 10 checks are set in the syndrome. */
void nttforge_xe5_correct(uint32_t data[8], const uint32_t syndrome[8]);

#endif
