#include "newhope_pke.h"

#include "modq.h"
#include "randombytes.h"

#define BLOCK 64 /* entries that one hash call samples */
#define HALF_Q (NTTFORGE_Q >> 1)

enum noise { SECRET, ERROR, FINAL_ERROR };

static void add_noise_once(struct newhope_workspace *work, enum noise which)
{
    int16_t *a = work->poly;
    const uint16_t *words = work->sponge.block.output;

    for (size_t start = 0; start < work->ring->n; start += BLOCK) {
        const uint8_t nonce[2] = {(uint8_t)which, (uint8_t)(start >> 6)};

        nttforge_sponge_start(&work->sponge, NTTFORGE_SHAKE256);
        nttforge_sponge_absorb(&work->sponge, work->coins, sizeof work->coins);
        nttforge_sponge_absorb(&work->sponge, nonce, sizeof nonce);
        nttforge_sponge_finish(&work->sponge);
        for (size_t i = 0; i < BLOCK; i += 2, a += 2) {
            uint32_t weights = nttforge_byte_weights(words[i] | (uint32_t)words[i + 1] << 16);

            a[0] = (int16_t)(a[0] + (int32_t)(weights & 0xFF) - (int32_t)(weights >> 8 & 0xFF));
            a[1] = (int16_t)(a[1] + (int32_t)(weights >> 16 & 0xFF) - (int32_t)(weights >> 24));
        }
    }
}

/* poly += Noise(coins, which). */
static void add_noise(struct newhope_workspace *work, enum noise which)
{
    NTTFORGE_TWICE(work->poly, work->ring->n * sizeof(int16_t), 2048, add_noise_once(work, which));
}

static void noise_spectrum(struct newhope_workspace *work, enum noise which)
{
    nttforge_wipe(work->poly, work->ring->n * sizeof *work->poly);
    add_noise(work, which);
    work->ring->ntt(work->poly);
}

void nttforge_newhope_public_value(struct newhope_workspace *work, uint8_t *packed,
                                   const uint8_t *pk)
{
    const uint8_t *seed = pk + NTTFORGE_PACKED_BYTES(work->ring->n);

    noise_spectrum(work, ERROR);
    nttforge_poly_pack(packed, work->poly, work->ring->n);
    noise_spectrum(work, SECRET);
    for (size_t start = 0; start < work->ring->n; start += BLOCK) {
        nttforge_sponge_start(&work->sponge, NTTFORGE_SHAKE128);
        nttforge_sponge_absorb(&work->sponge, seed, NTTFORGE_SEED_BYTES);
        nttforge_sponge_absorb_byte(&work->sponge, (uint8_t)(start >> 6));
        nttforge_uniform_mul_add_pack(packed + NTTFORGE_PACKED_BYTES(start), &work->sponge,
                                      work->poly + start, NULL, BLOCK);
    }
}

/* poly = INTT(Unpack14(packed) * poly). */
static void shared_value(struct newhope_workspace *work, const uint8_t *packed)
{
    nttforge_poly_unpack_mul(work->poly, packed, work->poly, work->ring->n);
    work->ring->bitrev(work->poly);
    work->ring->invntt(work->poly);
}

int nttforge_newhope_draw(struct newhope_workspace *work, enum newhope_domain domain)
{
    if (randombytes(work->message, sizeof work->message) != 0) {
        return -1;
    }
    nttforge_sponge_start(&work->sponge, NTTFORGE_SHAKE256);
    nttforge_sponge_absorb_byte(&work->sponge, (uint8_t)domain);
    nttforge_sponge_absorb(&work->sponge, work->message, sizeof work->message);
    nttforge_sponge_finish(&work->sponge);
    return 0;
}

int nttforge_newhope_generate(struct newhope_workspace *work, uint8_t *pk, uint8_t *sk)
{
    size_t n = work->ring->n;
    uint8_t *seed = pk + NTTFORGE_PACKED_BYTES(n);

    if (nttforge_newhope_draw(work, NEWHOPE_DOMAIN_KEYPAIR) != 0) {
        return -1;
    }
    nttforge_sponge_read(&work->sponge, seed);
    nttforge_sponge_read(&work->sponge, work->coins);
    nttforge_declassify(seed, NTTFORGE_SEED_BYTES);
    nttforge_newhope_public_value(work, pk, pk);
    nttforge_poly_pack(sk, work->poly, n);
    return 0;
}

void nttforge_newhope_mask_message(struct newhope_workspace *work, uint8_t *compressed,
                                   const uint8_t *pk)
{
    const int16_t *v = work->poly;

    shared_value(work, pk);
    add_noise(work, FINAL_ERROR);
    for (size_t byte = 0; byte < work->ring->n >> 3; byte++) {
        uint32_t bits = work->message[byte & 31], fields = 0;

        for (unsigned shift = 0; shift < 24; shift += 3, bits >>= 1) {
            uint32_t entry = nttforge_canonical(*v++) + HALF_Q * nttforge_opaque(bits & 1);

            fields |= nttforge_quotient(8 * entry + HALF_Q) << shift;
        }
        *compressed++ = (uint8_t)fields;
        *compressed++ = (uint8_t)(fields >> 8);
        *compressed++ = (uint8_t)(fields >> 16);
    }
}

void nttforge_newhope_decrypt(struct newhope_workspace *work, const uint8_t *ct, const uint8_t *sk)
{
    size_t n = work->ring->n;
    const uint8_t *compressed = ct + NTTFORGE_PACKED_BYTES(n);
    int16_t *w = work->poly;
    int32_t limit = work->ring->decode_limit;

    nttforge_poly_unpack(w, sk, n);
    shared_value(work, ct);

    /* Each entry becomes its distance from q/2. */
    for (size_t i = 0; i < n; compressed += 3) {
        uint32_t fields = compressed[0] | (uint32_t)compressed[1] << 8;

        fields |= (uint32_t)compressed[2] << 16;
        for (size_t end = i + 8; i < end; i++, fields >>= 3) {
            int32_t v = (int32_t)(((fields & 7) * NTTFORGE_Q + 4) >> 3);

            w[i] = (int16_t)nttforge_magnitude((int32_t)nttforge_canonical(w[i] - v) - HALF_Q);
        }
    }
    nttforge_wipe(work->message, sizeof work->message);
    for (size_t i = 0; i < 256; i++) {
        int32_t total = 0;

        for (size_t j = i; j < n; j += 256) {
            total += w[j];
        }
        work->message[i >> 3] |= (uint8_t)(nttforge_less(total, limit) << (i & 7));
    }
}
