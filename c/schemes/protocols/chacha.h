/* The ChaCha20 block function, in its original form with an 8-byte nonce. */
#ifndef NTTFORGE_CHACHA_H
#define NTTFORGE_CHACHA_H

#include <stdint.h>

/* Block `counter` of the key stream, as little-endian words. `seed` is the key, then the nonce. */
void nttforge_chacha_block(uint32_t block[16], const uint8_t seed[40], uint32_t counter);

#endif
