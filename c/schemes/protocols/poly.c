#include "poly.h"

#include "modq.h"

#define REJECT_FROM (5 * NTTFORGE_Q)

/* Not inlined, so that its buffers share their stack space with Keccak's frame. */
NTTFORGE_NOINLINE static void mul_add_pack_group(uint8_t *packed, const uint16_t *a,
                                                 const int16_t *s, const void *e)
{
    NTTFORGE_ALIGNED int16_t error[NTTFORGE_GROUP];
    NTTFORGE_ALIGNED uint8_t aligned[NTTFORGE_GROUP_BYTES];

    if (e == NULL) {
        nttforge_poly_unpack(error, packed, NTTFORGE_GROUP);
        e = error;
    } else if (!nttforge_is_aligned(e) || (uintptr_t)e - (uintptr_t)packed < sizeof aligned) {
        nttforge_copy(error, e, sizeof error); /* the kernel could not read it where it is */
        e = error;
    }
    if (nttforge_is_aligned(packed)) {
        nttforge_mul_add_pack(packed, a, s, e);
    } else {
        nttforge_mul_add_pack(aligned, a, s, e);
        nttforge_copy(packed, aligned, sizeof aligned);
    }
}

static inline uint16_t *keep_if_in_range(uint16_t *end, uint16_t candidate)
{
    if (candidate < REJECT_FROM) {
        *end++ = candidate;
    }
    return end;
}

/* Squeezes a block behind the `kept` entries in the queue, and returns how many it then holds. */
NTTFORGE_NOINLINE static size_t refill_queue(struct nttforge_sponge *sponge, size_t kept)
{
    uint16_t *queue = sponge->block.output, *end = queue + kept;
    const uint16_t *next = queue + NTTFORGE_GROUP, *stop = next + (sponge->rate >> 1);

    nttforge_keccak_permute(sponge->state);
    nttforge_keccak_extract(queue + NTTFORGE_GROUP, sponge->state);
    do {
        end = keep_if_in_range(end, next[0]);
        end = keep_if_in_range(end, next[1]);
        end = keep_if_in_range(end, next[2]);
        end = keep_if_in_range(end, next[3]);
        next += 4;
    } while (next != stop);
    return (size_t)((uint8_t *)end - (uint8_t *)queue) >> 1;
}

void nttforge_uniform_mul_add_pack(uint8_t *packed, struct nttforge_sponge *sponge,
                                   const int16_t *s, const void *e, size_t n)
{
    const int16_t *end = s + n;
    uint16_t *queue = sponge->block.output, *a = queue;
    size_t kept = 0;

    nttforge_sponge_pad(sponge);
    for (; s != end; s += NTTFORGE_GROUP) {
        while (kept < NTTFORGE_GROUP) {
            if (a != queue) {
                nttforge_copy(queue, a, ((kept + 1) & ~(size_t)1) * sizeof *a);
                a = queue;
            }
            kept = refill_queue(sponge, kept);
        }
        mul_add_pack_group(packed, a, s, e);
        packed += NTTFORGE_GROUP_BYTES;
        e = e == NULL ? NULL : (const uint8_t *)e + NTTFORGE_GROUP * sizeof *s;
        a += NTTFORGE_GROUP;
        kept -= NTTFORGE_GROUP;
    }
}

void nttforge_poly_unpack_mul(int16_t *r, const uint8_t *packed, const int16_t *s, size_t n)
{
    NTTFORGE_ALIGNED uint8_t aligned[NTTFORGE_GROUP_BYTES];

    for (size_t i = 0; i < n; i += NTTFORGE_GROUP, packed += NTTFORGE_GROUP_BYTES) {
        if (nttforge_is_aligned(packed)) {
            nttforge_unpack_mul(r + i, packed, s + i);
        } else {
            nttforge_copy(aligned, packed, sizeof aligned);
            nttforge_unpack_mul(r + i, aligned, s + i);
        }
    }
}

void nttforge_poly_pack(uint8_t *packed, const int16_t *s, size_t n)
{
    static const NTTFORGE_ALIGNED uint16_t zeros[NTTFORGE_GROUP] = {0};

    for (size_t i = 0; i < n; i += NTTFORGE_GROUP, packed += NTTFORGE_GROUP_BYTES) {
        mul_add_pack_group(packed, zeros, s + i, s + i);
    }
}

void nttforge_poly_unpack(int16_t *s, const uint8_t *packed, size_t n)
{
    for (size_t i = 0; i < n; i += 4, packed += 7) {
        nttforge_unpack_four(s + i, packed);
    }
}
