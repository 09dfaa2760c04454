/* Ring-LWE encryption. Keys and ciphertexts stay in the NTT domain. */
#include "rlwe256.h"

#include "rlwe256_bytes.h"
#include "rlwe256_kernels.h"
#include "rlwe256_stream.h"

#ifdef RLWE256_KNUTH_YAO
#define SAMPLE nttforge_rlwe256_sample_knuth_yao
#else
#define SAMPLE nttforge_rlwe256_sample_by_scan
#endif

enum { STREAM_A, STREAM_R1, STREAM_R2, STREAM_E1, STREAM_E2, STREAM_E3 };

typedef int16_t poly[RLWE256_N] __attribute__((aligned(RLWE256_ALIGN)));
typedef unsigned __attribute__((may_alias)) word;

/* A public function holds these, and leaves the work to a function that is not inlined. Whatever
 * the compiler spills then lies below the public function's frame, where wipe_stack reaches it. */
struct workspace {
    struct rlwe256_stream stream;
    uint8_t seeds[2 * LEA_KEY_BYTES];
    poly secret, product, noise;
};

struct decryption {
    poly x, y;
};

/* Draws the spectrum of a by rejection. Its seed is public. */
static void expand_a(struct workspace *work, const uint8_t seed[LEA_KEY_BYTES])
{
    unsigned used = STREAM_BYTES;

    nttforge_rlwe256_set_key(&work->stream, seed);
    start_stream(&work->stream, STREAM_A);
    for (int16_t *a = work->product; a != work->product + RLWE256_N;) {
        const unsigned low = next_byte(&work->stream, &used);
        const unsigned candidate = (low | next_byte(&work->stream, &used) << 8) & 0x1FFF;

        if (candidate < RLWE256_Q) {
            *a++ = (int16_t)candidate;
        }
    }
}

/* The spectrum of fresh noise, and of the message if there is one. */
static void draw(poly a, struct rlwe256_stream *stream, unsigned number, const uint8_t *m)
{
    start_stream(stream, number);
    SAMPLE(a, stream);
    if (m) {
        nttforge_rlwe256_add_message(a, m);
    }
    nttforge_rlwe256_ntt(a);
}

NOINLINE static int generate(struct workspace *work, uint8_t *pk, uint8_t *sk)
{
    if (randombytes(work->seeds, 2 * LEA_KEY_BYTES) != 0) {
        return -1;
    }
    expand_a(work, work->seeds);
    nttforge_rlwe256_set_key(&work->stream, work->seeds + LEA_KEY_BYTES);
    draw(work->noise, &work->stream, STREAM_R1, NULL);
    draw(work->secret, &work->stream, STREAM_R2, NULL);
    nttforge_rlwe256_pointwise(work->product, work->product, work->secret);
    nttforge_rlwe256_sub(work->product, work->noise, work->product);
    nttforge_rlwe256_pack(pk, work->product);
    nttforge_rlwe256_pack(sk, work->secret);
    for (unsigned i = 0; i < LEA_KEY_BYTES; i++) {
        pk[PACKED_BYTES + i] = work->seeds[i];
    }
    return 0;
}

/* Half a ciphertext: what `product` holds, times e1, plus noise. */
static void mask(struct workspace *work, uint8_t *packed, unsigned number, const uint8_t *m)
{
    draw(work->noise, &work->stream, number, m);
    nttforge_rlwe256_pointwise(work->product, work->product, work->secret);
    nttforge_rlwe256_add(work->product, work->product, work->noise);
    nttforge_rlwe256_pack(packed, work->product);
}

NOINLINE static int encrypt(struct workspace *work, uint8_t *ct, const uint8_t *m,
                            const uint8_t *pk)
{
    if (randombytes(work->seeds, LEA_KEY_BYTES) != 0) {
        return -1;
    }
    expand_a(work, pk + PACKED_BYTES);
    nttforge_rlwe256_set_key(&work->stream, work->seeds);
    draw(work->secret, &work->stream, STREAM_E1, NULL);
    mask(work, ct, STREAM_E2, NULL);
    nttforge_rlwe256_unpack(work->product, pk);
    mask(work, ct + PACKED_BYTES, STREAM_E3, m);
    return 0;
}

NOINLINE static void decrypt(struct decryption *work, uint8_t *m, const uint8_t *ct,
                             const uint8_t *sk)
{
    nttforge_rlwe256_unpack(work->x, ct);
    nttforge_rlwe256_unpack(work->y, sk);
    nttforge_rlwe256_pointwise(work->x, work->x, work->y);
    nttforge_rlwe256_unpack(work->y, ct + PACKED_BYTES);
    nttforge_rlwe256_add(work->x, work->x, work->y);
    nttforge_rlwe256_invntt(work->x);
    nttforge_rlwe256_read_message(m, work->x);
}

/* Writes zeros to aligned memory, even if it is never read again. */
static void wipe(void *memory, size_t size)
{
    volatile word *next = memory;

    for (; size >= 8 * sizeof *next; size -= 8 * sizeof *next, next += 8) {
        next[0] = 0, next[1] = 0, next[2] = 0, next[3] = 0;
        next[4] = 0, next[5] = 0, next[6] = 0, next[7] = 0;
    }
    for (; size > 0; size -= sizeof *next) {
        *next++ = 0;
    }
}

NOINLINE static void wipe_stack(void)
{
    word frames[RLWE256_WIPE_DEPTH / sizeof(word)];

    wipe(frames, sizeof frames);
    clear_registers(); /* the next interrupt would push them back onto the stack */
}

static void clear(volatile uint8_t *output, size_t size)
{
    while (size-- > 0) {
        *output++ = 0;
    }
}

int rlwe256_keypair(uint8_t pk[RLWE256_PUBLICKEYBYTES], uint8_t sk[RLWE256_SECRETKEYBYTES])
{
    struct workspace work;
    const int status = generate(&work, pk, sk);

    if (status != 0) {
        clear(pk, RLWE256_PUBLICKEYBYTES);
        clear(sk, RLWE256_SECRETKEYBYTES);
    }
    wipe(&work, sizeof work);
    wipe_stack();
    return status;
}

int rlwe256_encrypt(uint8_t ct[RLWE256_CIPHERTEXTBYTES], const uint8_t m[RLWE256_MESSAGEBYTES],
                    const uint8_t pk[RLWE256_PUBLICKEYBYTES])
{
    struct workspace work;
    const int status = encrypt(&work, ct, m, pk);

    if (status != 0) {
        clear(ct, RLWE256_CIPHERTEXTBYTES);
    }
    wipe(&work, sizeof work);
    wipe_stack();
    return status;
}

int rlwe256_decrypt(uint8_t m[RLWE256_MESSAGEBYTES], const uint8_t ct[RLWE256_CIPHERTEXTBYTES],
                    const uint8_t sk[RLWE256_SECRETKEYBYTES])
{
    struct decryption work;

    decrypt(&work, m, ct, sk);
    wipe(&work, sizeof work);
    wipe_stack();
    return 0;
}
