#include "newhope_usenix.h"

#include "bytes.h"
#include "poly.h"

#define N 1024
#define PACKED_BYTES NTTFORGE_PACKED_BYTES(N)
#define HINT_BYTES 256

/* All the memory of a call: one polynomial, since the second one lives in an argument. */
struct workspace {
    union {
        struct nttforge_sponge sponge;
        uint8_t hints[HINT_BYTES];
        uint32_t chacha_block[16];
    } step;
    NTTFORGE_ALIGNED uint8_t noise_seed[40];
    NTTFORGE_ALIGNED uint8_t bits[NEWHOPE_KEYBYTES]; /* the dither, then the key before hashing */
    NTTFORGE_ALIGNED int16_t poly[N];
};

enum noise { SECRET, ERROR, FINAL_ERROR };

/* The two sources of noise. Each function returns 0, or nonzero if randombytes failed. */
#ifdef NEWHOPE_NOISE_FROM_RANDOMBYTES
#include "random_noise.h"

static int start_noise(struct workspace *work)
{
    (void)work;
    return 0;
}

static int draw_noise(struct workspace *work, int16_t a[N], enum noise which)
{
    (void)work;
    if (which != FINAL_ERROR) {
        nttforge_wipe(a, N * sizeof *a);
    }
    return nttforge_random_noise_add(a, 1, NTTFORGE_NOISE_MAX_BATCH);
}

static int draw_dither(struct workspace *work)
{
    return randombytes(work->bits, sizeof work->bits);
}
#else
#include "chacha.h"

#define NONCE_AT 32

static int start_noise(struct workspace *work)
{
    nttforge_wipe(work->noise_seed + NONCE_AT, sizeof work->noise_seed - NONCE_AT);
    return randombytes(work->noise_seed, NONCE_AT);
}

static void expand_noise(struct workspace *work, int16_t a[N], enum noise which)
{
    work->noise_seed[NONCE_AT] = (uint8_t)which;
    if (which == FINAL_ERROR) {
        nttforge_chacha_noise_add(a, work->noise_seed);
    } else {
        nttforge_chacha_noise(a, work->noise_seed);
    }
}

static int draw_noise(struct workspace *work, int16_t a[N], enum noise which)
{
    NTTFORGE_TWICE(a, N * sizeof *a, N * sizeof *a, expand_noise(work, a, which));
    return 0;
}

static int draw_dither(struct workspace *work)
{
    work->noise_seed[NONCE_AT] = 0;
    work->noise_seed[NONCE_AT + 7] = 3;
    nttforge_chacha_block(work->step.chacha_block, work->noise_seed, 0);
    for (size_t i = 0; i < sizeof work->bits; i++) {
        work->bits[i] = (uint8_t)(work->step.chacha_block[i >> 2] >> 8 * (i & 3));
    }
    return 0;
}
#endif

static int draw_spectrum(struct workspace *work, int16_t a[N], enum noise which)
{
    if (draw_noise(work, a, which) != 0) {
        return -1;
    }
    nttforge_newhope1024_ntt(a);
    return 0;
}

/* packed = Pack14(Uniform(seed) * s + e). */
static void public_value(struct workspace *work, uint8_t *packed, const uint8_t *seed,
                         const int16_t s[N], const void *e)
{
    nttforge_sponge_start(&work->step.sponge, NTTFORGE_SHAKE128);
    nttforge_sponge_absorb(&work->step.sponge, seed, NTTFORGE_SEED_BYTES);
    nttforge_uniform_mul_add_pack(packed, &work->step.sponge, s, e, N);
}

/* poly = INTT(Unpack14(packed) * s). */
static void shared_value(struct workspace *work, const uint8_t *packed, const int16_t s[N])
{
    nttforge_poly_unpack_mul(work->poly, packed, s, N);
    nttforge_newhope1024_bitrev(work->poly);
    nttforge_newhope1024_invntt(work->poly);
}

static void hash_bits(struct workspace *work, uint8_t out[NTTFORGE_HASH_BYTES])
{
    nttforge_hash(&work->step.sponge, NTTFORGE_SHA3_256, out, work->bits, sizeof work->bits);
}

NTTFORGE_NOINLINE static int keygen(struct workspace *work, uint8_t *message_a, int16_t s[N])
{
    uint8_t *seed = message_a + PACKED_BYTES;

    if (randombytes(work->bits, sizeof work->bits) != 0 || start_noise(work) != 0 ||
        draw_spectrum(work, s, SECRET) != 0 || draw_spectrum(work, work->poly, ERROR) != 0) {
        return -1;
    }
    hash_bits(work, seed);
    nttforge_declassify(seed, NTTFORGE_SEED_BYTES);
    public_value(work, message_a, seed, s, work->poly);
    return 0;
}

NTTFORGE_NOINLINE static int sharedb(struct workspace *work, uint8_t *key, uint8_t *message_b,
                                     const uint8_t *message_a)
{
    if (start_noise(work) != 0 || draw_spectrum(work, work->poly, ERROR) != 0) {
        return -1;
    }
    nttforge_copy(message_b, work->poly, sizeof work->poly);
    if (draw_spectrum(work, work->poly, SECRET) != 0) {
        return -1;
    }
    public_value(work, message_b, message_a + PACKED_BYTES, work->poly, message_b);

    shared_value(work, message_a, work->poly);
    if (draw_noise(work, work->poly, FINAL_ERROR) != 0 || draw_dither(work) != 0) {
        return -1;
    }
    nttforge_help_rec(work->step.hints, work->bits, work->poly);
    nttforge_copy(message_b + PACKED_BYTES, work->step.hints, HINT_BYTES);
    hash_bits(work, key);
    return 0;
}

NTTFORGE_NOINLINE static void shareda(struct workspace *work, uint8_t *key, const int16_t s[N],
                                      const uint8_t *message_b)
{
    shared_value(work, message_b, s);
    nttforge_copy(work->step.hints, message_b + PACKED_BYTES, HINT_BYTES);
    nttforge_rec(work->bits, work->step.hints, work->poly);
    hash_bits(work, key);
}

int newhope_keygen(uint8_t message_a[NEWHOPE_SENDABYTES], newhope_secret *secret)
{
    struct workspace work;
    int status = keygen(&work, message_a, secret->spectrum);

    if (status != 0) {
        nttforge_wipe(message_a, NEWHOPE_SENDABYTES);
        nttforge_wipe(secret, sizeof *secret);
    }
    nttforge_wipe(&work, sizeof work);
    nttforge_wipe_stack();
    return status;
}

int newhope_sharedb(uint8_t key[NEWHOPE_KEYBYTES], uint8_t message_b[NEWHOPE_SENDBBYTES],
                    const uint8_t message_a[NEWHOPE_SENDABYTES])
{
    struct workspace work;
    int status = sharedb(&work, key, message_b, message_a);

    if (status != 0) {
        nttforge_wipe(key, NEWHOPE_KEYBYTES);
        nttforge_wipe(message_b, NEWHOPE_SENDBBYTES);
    }
    nttforge_wipe(&work, sizeof work);
    nttforge_wipe_stack();
    return status;
}

int newhope_shareda(uint8_t key[NEWHOPE_KEYBYTES], const newhope_secret *secret,
                    const uint8_t message_b[NEWHOPE_SENDBBYTES])
{
    struct workspace work;

    shareda(&work, key, secret->spectrum, message_b);
    nttforge_wipe(&work, sizeof work);
    nttforge_wipe_stack();
    return 0;
}
