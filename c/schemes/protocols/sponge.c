#include "sponge.h"

#include "bytes.h"

void nttforge_sponge_start(struct nttforge_sponge *sponge, enum nttforge_hash hash)
{
    nttforge_wipe(sponge, offsetof(struct nttforge_sponge, block) + sizeof sponge->block.input);
    sponge->rate = (uint8_t)hash;
    sponge->padding = (uint8_t)((unsigned)hash >> 8);
    sponge->used = 0;
}

void nttforge_sponge_absorb(struct nttforge_sponge *sponge, const uint8_t *data, size_t size)
{
    size_t room;

    while (room = (size_t)(sponge->rate - sponge->used), size >= room) {
        nttforge_copy(sponge->block.input + sponge->used, data, room);
        nttforge_keccak_absorb(sponge->state, sponge->block.input);
        nttforge_keccak_permute(sponge->state);
        nttforge_wipe(sponge->block.input, sponge->rate);
        sponge->used = 0;
        data += room;
        size -= room;
    }
    nttforge_copy(sponge->block.input + sponge->used, data, size);
    sponge->used += (uint8_t)size;
}

void nttforge_sponge_absorb_byte(struct nttforge_sponge *sponge, uint8_t byte)
{
    nttforge_sponge_absorb(sponge, &byte, 1);
}

void nttforge_sponge_pad(struct nttforge_sponge *sponge)
{
    sponge->block.input[sponge->used] = sponge->padding;
    sponge->block.input[sponge->rate - 1] |= 0x80;
    nttforge_keccak_absorb(sponge->state, sponge->block.input);
    sponge->used = 0;
}

void nttforge_sponge_finish(struct nttforge_sponge *sponge)
{
    nttforge_sponge_pad(sponge);
    nttforge_keccak_permute(sponge->state);
    nttforge_keccak_extract(sponge->block.output, sponge->state);
}

void nttforge_sponge_read(struct nttforge_sponge *sponge, uint8_t out[NTTFORGE_HASH_BYTES])
{
    const uint16_t *words = sponge->block.output + (sponge->used >> 1);

    for (size_t i = 0; i < NTTFORGE_HASH_BYTES; i += 2) {
        uint16_t word = *words++;

        out[i] = (uint8_t)word;
        out[i + 1] = (uint8_t)(word >> 8);
    }
    sponge->used += NTTFORGE_HASH_BYTES;
}

void nttforge_hash(struct nttforge_sponge *sponge, enum nttforge_hash hash,
                   uint8_t out[NTTFORGE_HASH_BYTES], const uint8_t *data, size_t size)
{
    nttforge_sponge_start(sponge, hash);
    nttforge_sponge_absorb(sponge, data, size);
    nttforge_sponge_finish(sponge);
    nttforge_sponge_read(sponge, out);
}
