/* HILA5 (NIST round 1, version 1.0), by Markku-Juhani O. Saarinen. */
#include "hila5.h"

#include "modq.h"
#include "poly.h"
#include "random_noise.h"
#include "xe5.h"

#define N 1024
#define PACKED_BYTES NTTFORGE_PACKED_BYTES(N)
#define SPECTRUM_FACTOR 27
#define MAX_ATTEMPTS 100
#define PAYLOAD_BITS 496 /* 256 of key material, then 240 that mask its parity */
#define QUARTER_Q 3072
#define SAFE_FROM 737
#define SAFE_TO 2335

/* A ciphertext is the packed polynomial and then these three parts. */
#define SELECTION_BYTES 128
#define HINT_BYTES 62
#define PARITY_BYTES 30
#define SELECTION_AT PACKED_BYTES
#define HINTS_AT (SELECTION_AT + SELECTION_BYTES)
#define PARITY_AT (HINTS_AT + HINT_BYTES)

enum outcome { DONE, TOO_FEW_POSITIONS, NO_RANDOMNESS };

struct workspace {
    struct nttforge_sponge sponge;
    uint32_t payload[16];
    uint8_t pk_hash[NTTFORGE_HASH_BYTES];
    uint8_t ct_hash[NTTFORGE_HASH_BYTES];
    NTTFORGE_ALIGNED int16_t poly[N];
};

static int draw_spectrum(int16_t a[N])
{
    nttforge_wipe(a, N * sizeof *a);
    /* One request an entry: the published known answers depend on how the draws are split. */
    if (nttforge_random_noise_add(a, SPECTRUM_FACTOR, 1) != 0) {
        return -1;
    }
    nttforge_hila5_ntt(a);
    return 0;
}

/* packed = Pack14(Uniform(seed) * secret + poly). */
static void public_value(struct workspace *work, uint8_t *packed, const uint8_t *seed,
                         const int16_t secret[N])
{
    nttforge_sponge_start(&work->sponge, NTTFORGE_SHAKE256);
    nttforge_sponge_absorb(&work->sponge, seed, NTTFORGE_SEED_BYTES);
    nttforge_uniform_mul_add_pack(packed, &work->sponge, secret, work->poly, N);
}

/* poly = Back(Unpack14(packed) * secret). */
static void shared_value(struct workspace *work, const uint8_t *packed, const int16_t secret[N])
{
    nttforge_poly_unpack_mul(work->poly, packed, secret, N);
    nttforge_hila5_invntt(work->poly);
}

static uint8_t payload_byte(const struct workspace *work, size_t index)
{
    return (uint8_t)(work->payload[index >> 2] >> 8 * (index & 3));
}

/* Selects the first 496 safe positions of y, and tells whether there were so many. Only that answer
 * is revealed here: not the count, nor which positions after the last selected one are safe. */
static int select_safe_positions(uint8_t selection[SELECTION_BYTES], const int16_t y[N])
{
    int32_t count = 0;
    uint8_t enough;

    for (size_t byte = 0; byte < SELECTION_BYTES; byte++) {
        uint32_t bits = 0;

        for (unsigned bit = 0; bit < 8; bit++) {
            uint32_t value = nttforge_canonical(*y++);
            uint32_t quarters = (value >> 10) * 11 >> 5; /* floor(value / 3072) */
            int32_t offset = (int32_t)(value - QUARTER_Q * quarters);
            uint32_t selected = nttforge_less(SAFE_FROM - 1, offset) &
                                nttforge_less(offset, SAFE_TO + 1) &
                                nttforge_less(count, PAYLOAD_BITS);

            bits |= selected << bit;
            count += (int32_t)selected;
        }
        selection[byte] = (uint8_t)bits;
    }
    enough = (uint8_t)nttforge_less(PAYLOAD_BITS - 1, count);
    nttforge_declassify(&enough, sizeof enough);
    return enough;
}

/* Moves the first 496 selected entries of `poly` to its front, in [0, q), and tells whether there
 * were so many. Branches on the selection, which is part of the ciphertext. */
static int gather_selected(struct workspace *work, const uint8_t selection[SELECTION_BYTES])
{
    size_t count = 0;

    for (size_t i = 0; i < N && count < PAYLOAD_BITS; i++) {
        if (nttforge_bit(selection, i)) {
            work->poly[count++] = (int16_t)nttforge_canonical(work->poly[i]);
        }
    }
    return count == PAYLOAD_BITS;
}

/* Splits the quadrant of each gathered entry into a payload bit and a hint. */
static void split_quadrants(struct workspace *work, uint8_t hints[HINT_BYTES])
{
    nttforge_wipe(work->payload, sizeof work->payload);
    nttforge_wipe(hints, HINT_BYTES);
    for (size_t j = 0; j < PAYLOAD_BITS; j++) {
        uint32_t quadrant = nttforge_quotient(4 * (uint32_t)work->poly[j]);

        hints[j >> 3] |= (uint8_t)((quadrant & 1) << (j & 7));
        work->payload[j >> 5] |= quadrant >> 1 << (j & 31);
    }
}

/* Reads a payload bit from each gathered entry and its hint. */
static void recover_payload(struct workspace *work, const uint8_t hints[HINT_BYTES])
{
    nttforge_wipe(work->payload, sizeof work->payload);
    for (size_t j = 0; j < PAYLOAD_BITS; j++) {
        int32_t shift = (QUARTER_Q >> 1) - QUARTER_Q * (int32_t)nttforge_bit(hints, j);
        int32_t centred = (int32_t)nttforge_canonical(work->poly[j] + shift);

        work->payload[j >> 5] |= nttforge_less(NTTFORGE_Q >> 1, centred) << (j & 31);
    }
}

static void derive_key(struct workspace *work, uint8_t *ss, const uint8_t *pk_hash,
                       const uint8_t *ct)
{
    static const uint8_t label[8] = {'H', 'I', 'L', 'A', '5', 'v', '1', '0'};

    nttforge_hash(&work->sponge, NTTFORGE_SHA3_256, work->ct_hash, ct,
                  HILA5_CRYPTO_CIPHERTEXTBYTES);
    for (size_t i = 0; i < HILA5_CRYPTO_BYTES; i++) {
        ss[i] = payload_byte(work, i);
    }
    nttforge_sponge_start(&work->sponge, NTTFORGE_SHA3_256);
    nttforge_sponge_absorb(&work->sponge, label, sizeof label);
    nttforge_sponge_absorb(&work->sponge, pk_hash, NTTFORGE_HASH_BYTES);
    nttforge_sponge_absorb(&work->sponge, work->ct_hash, NTTFORGE_HASH_BYTES);
    nttforge_sponge_absorb(&work->sponge, ss, HILA5_CRYPTO_BYTES);
    nttforge_sponge_finish(&work->sponge);
    nttforge_sponge_read(&work->sponge, ss);
}

NTTFORGE_NOINLINE static enum outcome keypair(struct workspace *work, int16_t secret[N],
                                              uint8_t *pk, uint8_t *sk)
{
    if (draw_spectrum(secret) != 0 || draw_spectrum(work->poly) != 0 ||
        randombytes(pk, NTTFORGE_SEED_BYTES) != 0) {
        return NO_RANDOMNESS;
    }
    nttforge_declassify(pk, NTTFORGE_SEED_BYTES);
    public_value(work, pk + NTTFORGE_SEED_BYTES, pk, secret);
    nttforge_poly_pack(sk, secret, N);
    nttforge_hash(&work->sponge, NTTFORGE_SHA3_256, sk + PACKED_BYTES, pk,
                  HILA5_CRYPTO_PUBLICKEYBYTES);
    return DONE;
}

NTTFORGE_NOINLINE static enum outcome encapsulate(struct workspace *work, int16_t secret[N],
                                                  uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
    unsigned attempts = 0;

    do {
        if (attempts++ == MAX_ATTEMPTS) {
            return TOO_FEW_POSITIONS;
        }
        if (draw_spectrum(secret) != 0) {
            return NO_RANDOMNESS;
        }
        shared_value(work, pk + NTTFORGE_SEED_BYTES, secret);
    } while (!select_safe_positions(ct + SELECTION_AT, work->poly));
    nttforge_declassify(ct + SELECTION_AT, SELECTION_BYTES);
    gather_selected(work, ct + SELECTION_AT);
    split_quadrants(work, ct + HINTS_AT);
    nttforge_xe5_add_parity(work->payload + 8, work->payload);
    for (size_t i = 0; i < PARITY_BYTES; i++) {
        ct[PARITY_AT + i] = payload_byte(work, HILA5_CRYPTO_BYTES + i);
    }

    if (draw_spectrum(work->poly) != 0) {
        return NO_RANDOMNESS;
    }
    public_value(work, ct, pk, secret);
    nttforge_hash(&work->sponge, NTTFORGE_SHA3_256, work->pk_hash, pk, HILA5_CRYPTO_PUBLICKEYBYTES);
    derive_key(work, ss, work->pk_hash, ct);
    return DONE;
}

NTTFORGE_NOINLINE static enum outcome decapsulate(struct workspace *work, uint8_t *ss,
                                                  const uint8_t *ct, const uint8_t *sk)
{
    uint32_t *syndrome = work->payload + 8;

    nttforge_poly_unpack(work->poly, sk, N);
    shared_value(work, ct, work->poly);
    if (!gather_selected(work, ct + SELECTION_AT)) {
        return TOO_FEW_POSITIONS;
    }
    recover_payload(work, ct + HINTS_AT);
    for (size_t i = 0; i < PARITY_BYTES; i++) {
        syndrome[i >> 2] ^= (uint32_t)ct[PARITY_AT + i] << 8 * (i & 3);
    }
    nttforge_xe5_add_parity(syndrome, work->payload);
    nttforge_xe5_correct(work->payload, syndrome);
    derive_key(work, ss, sk + PACKED_BYTES, ct);
    return DONE;
}

int hila5_crypto_kem_keypair(uint8_t pk[HILA5_CRYPTO_PUBLICKEYBYTES],
                             uint8_t sk[HILA5_CRYPTO_SECRETKEYBYTES])
{
    NTTFORGE_ALIGNED int16_t secret[N];
    struct workspace work;
    enum outcome outcome = keypair(&work, secret, pk, sk);

    if (outcome != DONE) {
        nttforge_wipe(pk, HILA5_CRYPTO_PUBLICKEYBYTES);
        nttforge_wipe(sk, HILA5_CRYPTO_SECRETKEYBYTES);
    }
    nttforge_wipe(secret, sizeof secret);
    nttforge_wipe(&work, sizeof work);
    nttforge_wipe_stack();
    return outcome == DONE ? 0 : -1;
}

int hila5_crypto_kem_enc(uint8_t ct[HILA5_CRYPTO_CIPHERTEXTBYTES], uint8_t ss[HILA5_CRYPTO_BYTES],
                         const uint8_t pk[HILA5_CRYPTO_PUBLICKEYBYTES])
{
    NTTFORGE_ALIGNED int16_t secret[N];
    struct workspace work;
    enum outcome outcome = encapsulate(&work, secret, ct, ss, pk);

    if (outcome != DONE) {
        nttforge_wipe(ct, HILA5_CRYPTO_CIPHERTEXTBYTES);
    }
    if (outcome == NO_RANDOMNESS) {
        nttforge_wipe(ss, HILA5_CRYPTO_BYTES);
    }
    nttforge_wipe(secret, sizeof secret);
    nttforge_wipe(&work, sizeof work);
    nttforge_wipe_stack();
    return outcome == DONE ? 0 : -1;
}

int hila5_crypto_kem_dec(uint8_t ss[HILA5_CRYPTO_BYTES],
                         const uint8_t ct[HILA5_CRYPTO_CIPHERTEXTBYTES],
                         const uint8_t sk[HILA5_CRYPTO_SECRETKEYBYTES])
{
    struct workspace work;
    enum outcome outcome = decapsulate(&work, ss, ct, sk);

    nttforge_wipe(&work, sizeof work);
    nttforge_wipe_stack();
    return outcome == DONE ? 0 : -1;
}
