/* The encryption scheme inside the NewHope KEMs (NIST round 2, final revision), for either n. */
#ifndef NTTFORGE_NEWHOPE_PKE_H
#define NTTFORGE_NEWHOPE_PKE_H

#include "poly.h"

#define NEWHOPE_PK_BYTES(n) (NTTFORGE_PACKED_BYTES(n) + NTTFORGE_SEED_BYTES)
#define NEWHOPE_COMPRESSED_BYTES(n) ((n) * 3 >> 3)
#define NEWHOPE_CT_BYTES(n) (NTTFORGE_PACKED_BYTES(n) + NEWHOPE_COMPRESSED_BYTES(n))

/* The first byte of each hash whose input is secret. */
enum newhope_domain {
    NEWHOPE_DOMAIN_KEYPAIR = 1,
    NEWHOPE_DOMAIN_CPA_MESSAGE = 2,
    NEWHOPE_DOMAIN_CCA_MESSAGE = 4,
    NEWHOPE_DOMAIN_CCA_COINS = 8
};

struct newhope_ring {
    size_t n;
    int32_t decode_limit;
    void (*ntt)(int16_t *a);
    void (*bitrev)(int16_t *a);
    void (*invntt)(int16_t *a);
};

/* All the memory of a call. The scheme's own file sets `ring` and `poly`, and wipes everything. */
struct newhope_workspace {
    const struct newhope_ring *ring;
    int16_t *poly; /* n entries; CCA decapsulation needs room for a packed polynomial after them */
    struct nttforge_sponge sponge;
    uint8_t coins[NTTFORGE_SEED_BYTES];
    uint8_t message[NTTFORGE_SEED_BYTES];
};

/* Draws 32 bytes, and leaves SHAKE-256(domain, those bytes) in the sponge, ready to be read.
 * Returns 0, or -1 if randombytes failed. */
int nttforge_newhope_draw(struct newhope_workspace *work, enum newhope_domain domain);

/* Returns 0, or -1 if randombytes failed. */
int nttforge_newhope_generate(struct newhope_workspace *work, uint8_t *pk, uint8_t *sk);

/* The first half of encryption: packed = Pack14(a * s + e), with a from the seed in pk, and s and e
 * from `coins`. Leaves s in `poly`. */
void nttforge_newhope_public_value(struct newhope_workspace *work, uint8_t *packed,
                                   const uint8_t *pk);

/* The second half: hides `message` under pk's polynomial times s. */
void nttforge_newhope_mask_message(struct newhope_workspace *work, uint8_t *compressed,
                                   const uint8_t *pk);

/* Decrypts into `message`. */
void nttforge_newhope_decrypt(struct newhope_workspace *work, const uint8_t *ct, const uint8_t *sk);

/* The two KEMs. */
int nttforge_newhope_cpa_keypair(struct newhope_workspace *work, uint8_t *pk, uint8_t *sk);
int nttforge_newhope_cpa_enc(struct newhope_workspace *work, uint8_t *ct, uint8_t *ss,
                             const uint8_t *pk);
int nttforge_newhope_cpa_dec(struct newhope_workspace *work, uint8_t *ss, const uint8_t *ct,
                             const uint8_t *sk);
int nttforge_newhope_cca_keypair(struct newhope_workspace *work, uint8_t *pk, uint8_t *sk);
int nttforge_newhope_cca_enc(struct newhope_workspace *work, uint8_t *ct, uint8_t *ss,
                             const uint8_t *pk);
int nttforge_newhope_cca_dec(struct newhope_workspace *work, uint8_t *ss, const uint8_t *ct,
                             const uint8_t *sk);

#endif
