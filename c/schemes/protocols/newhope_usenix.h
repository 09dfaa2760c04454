/* NewHope as published at USENIX Security 2016, by Alkim, Ducas, Poeppelmann and Schwabe.
 *
 * NewHope is not a standard: a new product should use ML-KEM. The exchange is unauthenticated and
 * only passively secure, so a secret must serve one exchange and no more.
 *
 *   server                                        client
 *   newhope_keygen(a, &secret)        -- a -->
 *                                     <-- b --    newhope_sharedb(key, b, a)
 *   newhope_shareda(key, &secret, b)
 *
 * Byte arrays may have any alignment; 4 is fastest. No two arguments may overlap. A call returns 0,
 * or -1 with its outputs cleared if randombytes failed. No received message is ever refused.
 *
 * Compile with -DNEWHOPE_NOISE_FROM_RANDOMBYTES to draw all noise from randombytes (8 KB for the
 * server, 12 KB for the client) in place of ChaCha20. A peer cannot tell the difference.
 */
#ifndef NEWHOPE_USENIX_H
#define NEWHOPE_USENIX_H

#include "randombytes.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NEWHOPE_SENDABYTES 1824
#define NEWHOPE_SENDBBYTES 2048
#define NEWHOPE_KEYBYTES 32

/* Has no byte format: it is meaningful only to the build that made it. Clear it after use. */
typedef union {
    int16_t spectrum[1024];
    uint32_t alignment;
} newhope_secret;

int newhope_keygen(uint8_t message_a[NEWHOPE_SENDABYTES], newhope_secret *secret);

/* message_b is working space, and holds secrets until the call returns. */
int newhope_sharedb(uint8_t key[NEWHOPE_KEYBYTES], uint8_t message_b[NEWHOPE_SENDBBYTES],
                    const uint8_t message_a[NEWHOPE_SENDABYTES]);

int newhope_shareda(uint8_t key[NEWHOPE_KEYBYTES], const newhope_secret *secret,
                    const uint8_t message_b[NEWHOPE_SENDBBYTES]);

#ifdef __cplusplus
}
#endif

#endif
