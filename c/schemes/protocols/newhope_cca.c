/* The CCA-secure NewHope KEM: Fujisaki-Okamoto with implicit rejection and a confirmation hash.
 * The secret key is the inner secret key, the public key, its hash, and the rejection secret. */
#include "modq.h"
#include "newhope_pke.h"
#include "randombytes.h"

#define HASH NTTFORGE_HASH_BYTES
#define SK_PK_AT(n) NTTFORGE_PACKED_BYTES(n)
#define SK_PK_HASH_AT(n) (SK_PK_AT(n) + NEWHOPE_PK_BYTES(n))
#define SK_REJECTION_AT(n) (SK_PK_HASH_AT(n) + HASH)

/* Expands the message into the pre-key, the coins and the confirmation. */
static void expand_message(struct newhope_workspace *work, uint8_t pre_key[HASH],
                           uint8_t confirmation[HASH], const uint8_t pk_hash[HASH])
{
    nttforge_sponge_start(&work->sponge, NTTFORGE_SHAKE256);
    nttforge_sponge_absorb_byte(&work->sponge, NEWHOPE_DOMAIN_CCA_COINS);
    nttforge_sponge_absorb(&work->sponge, work->message, sizeof work->message);
    nttforge_sponge_absorb(&work->sponge, pk_hash, HASH);
    nttforge_sponge_finish(&work->sponge);
    nttforge_sponge_read(&work->sponge, pre_key);
    nttforge_sponge_read(&work->sponge, work->coins);
    nttforge_sponge_read(&work->sponge, confirmation);
}

/* Turns the pre-key in ss into the shared key. The coins are spent, and make room for H(ct). */
static void derive_key(struct newhope_workspace *work, uint8_t ss[HASH], const uint8_t *ct)
{
    nttforge_hash(&work->sponge, NTTFORGE_SHAKE256, work->coins, ct,
                  NEWHOPE_CT_BYTES(work->ring->n) + HASH);
    nttforge_sponge_start(&work->sponge, NTTFORGE_SHAKE256);
    nttforge_sponge_absorb(&work->sponge, ss, HASH);
    nttforge_sponge_absorb(&work->sponge, work->coins, HASH);
    nttforge_sponge_finish(&work->sponge);
    nttforge_sponge_read(&work->sponge, ss);
}

NTTFORGE_NOINLINE int nttforge_newhope_cca_keypair(struct newhope_workspace *work, uint8_t *pk,
                                                   uint8_t *sk)
{
    size_t n = work->ring->n;

    if (nttforge_newhope_generate(work, pk, sk) != 0) {
        return -1;
    }
    nttforge_copy(sk + SK_PK_AT(n), pk, NEWHOPE_PK_BYTES(n));
    nttforge_hash(&work->sponge, NTTFORGE_SHAKE256, sk + SK_PK_HASH_AT(n), pk, NEWHOPE_PK_BYTES(n));
    return randombytes(sk + SK_REJECTION_AT(n), HASH) == 0 ? 0 : -1;
}

NTTFORGE_NOINLINE int nttforge_newhope_cca_enc(struct newhope_workspace *work, uint8_t *ct,
                                               uint8_t *ss, const uint8_t *pk)
{
    size_t n = work->ring->n;

    if (nttforge_newhope_draw(work, NEWHOPE_DOMAIN_CCA_MESSAGE) != 0) {
        return -1;
    }
    nttforge_sponge_read(&work->sponge, work->message);
    nttforge_hash(&work->sponge, NTTFORGE_SHAKE256, work->coins, pk, NEWHOPE_PK_BYTES(n));
    expand_message(work, ss, ct + NEWHOPE_CT_BYTES(n), work->coins);
    nttforge_newhope_public_value(work, ct, pk);
    nttforge_newhope_mask_message(work, ct + NTTFORGE_PACKED_BYTES(n), pk);
    derive_key(work, ss, ct);
    return 0;
}

NTTFORGE_NOINLINE int nttforge_newhope_cca_dec(struct newhope_workspace *work, uint8_t *ss,
                                               const uint8_t *ct, const uint8_t *sk)
{
    size_t n = work->ring->n;
    uint8_t *expected = (uint8_t *)(work->poly + n); /* each part of the re-encryption in turn */
    uint32_t difference, reject;

    nttforge_newhope_decrypt(work, ct, sk);
    expand_message(work, ss, expected, sk + SK_PK_HASH_AT(n));
    difference = nttforge_difference(expected, ct + NEWHOPE_CT_BYTES(n), HASH);
    nttforge_newhope_public_value(work, expected, sk + SK_PK_AT(n));
    difference |= nttforge_difference(expected, ct, NTTFORGE_PACKED_BYTES(n));
    nttforge_newhope_mask_message(work, expected, sk + SK_PK_AT(n));
    difference |=
        nttforge_difference(expected, ct + NTTFORGE_PACKED_BYTES(n), NEWHOPE_COMPRESSED_BYTES(n));

    reject = nttforge_opaque(0 - nttforge_less(0, (int32_t)difference));
    for (size_t i = 0; i < HASH; i++) {
        ss[i] ^= (uint8_t)(reject & (ss[i] ^ sk[SK_REJECTION_AT(n) + i]));
    }
    derive_key(work, ss, ct);
    return 0;
}
