/* The passively secure NewHope KEM. */
#include "bytes.h"
#include "newhope_pke.h"

static void derive_key(struct newhope_workspace *work, uint8_t *ss)
{
    nttforge_hash(&work->sponge, NTTFORGE_SHAKE256, ss, work->message, sizeof work->message);
}

NTTFORGE_NOINLINE int nttforge_newhope_cpa_keypair(struct newhope_workspace *work, uint8_t *pk,
                                                   uint8_t *sk)
{
    return nttforge_newhope_generate(work, pk, sk);
}

NTTFORGE_NOINLINE int nttforge_newhope_cpa_enc(struct newhope_workspace *work, uint8_t *ct,
                                               uint8_t *ss, const uint8_t *pk)
{
    if (nttforge_newhope_draw(work, NEWHOPE_DOMAIN_CPA_MESSAGE) != 0) {
        return -1;
    }
    nttforge_sponge_read(&work->sponge, work->message);
    nttforge_sponge_read(&work->sponge, work->coins);
    nttforge_newhope_public_value(work, ct, pk);
    nttforge_newhope_mask_message(work, ct + NTTFORGE_PACKED_BYTES(work->ring->n), pk);
    derive_key(work, ss);
    return 0;
}

NTTFORGE_NOINLINE int nttforge_newhope_cpa_dec(struct newhope_workspace *work, uint8_t *ss,
                                               const uint8_t *ct, const uint8_t *sk)
{
    nttforge_newhope_decrypt(work, ct, sk);
    derive_key(work, ss);
    return 0;
}
