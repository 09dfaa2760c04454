/* Ring-LWE encryption, n = 256 and q = 7681, of 32-byte messages.
 *
 * A RESEARCH SCHEME: a new product should use ML-KEM. It has about 58 bits of post-quantum
 * security, against passive attacks only. About 0.9% of messages decrypt with a wrong bit, and
 * nothing reports that.
 *
 * Arrays may have any alignment. No two arguments may overlap. A call returns 0, or -1 with its
 * outputs cleared if randombytes failed. Decryption always returns 0.
 *
 * Compiling rlwe256.c with -DRLWE256_KNUTH_YAO selects a faster sampler that is NOT constant time.
 */
#ifndef RLWE256_H
#define RLWE256_H

#include "randombytes.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RLWE256_PUBLICKEYBYTES 432
#define RLWE256_SECRETKEYBYTES 416
#define RLWE256_CIPHERTEXTBYTES 832
#define RLWE256_MESSAGEBYTES 32

int rlwe256_keypair(uint8_t pk[RLWE256_PUBLICKEYBYTES], uint8_t sk[RLWE256_SECRETKEYBYTES]);

int rlwe256_encrypt(uint8_t ct[RLWE256_CIPHERTEXTBYTES], const uint8_t m[RLWE256_MESSAGEBYTES],
                    const uint8_t pk[RLWE256_PUBLICKEYBYTES]);

int rlwe256_decrypt(uint8_t m[RLWE256_MESSAGEBYTES], const uint8_t ct[RLWE256_CIPHERTEXTBYTES],
                    const uint8_t sk[RLWE256_SECRETKEYBYTES]);

#ifdef __cplusplus
}
#endif

#endif
