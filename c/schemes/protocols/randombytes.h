/* The one function that you supply. */
#ifndef NTTFORGE_RANDOMBYTES_H
#define NTTFORGE_RANDOMBYTES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fills `out` with n bytes from a cryptographically secure generator, and returns 0. Any other
 * result makes the calling function clear its outputs and return -1. */
int randombytes(uint8_t *out, size_t n);

#ifdef __cplusplus
}
#endif

#endif
