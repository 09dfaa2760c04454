/* rlwe256_kernels.h in C, in constant time and without tables. */
#include "rlwe256_kernels.h"
#include "rlwe256_machine.h"

/* x mod q, for x < 2^26. The first two steps are SAMS2, and leave at most 9,213. */
static int16_t reduce(uint32_t x)
{
    x -= RLWE256_Q * ((x >> 13) + (x >> 17) + (x >> 21));
    x -= RLWE256_Q * (x >> 13) + RLWE256_Q;
    return (int16_t)(x + (RLWE256_Q & opaque(0 - (opaque((unsigned)x) >> 15 & 1))));
}

static int16_t multiply(int16_t a, int16_t b)
{
    return reduce((uint32_t)a * (uint32_t)b);
}

static int16_t add(int16_t a, int16_t b)
{
    return reduce((uint32_t)(a + b + RLWE256_Q));
}

static int16_t subtract(int16_t a, int16_t b)
{
    return reduce((uint32_t)(a - b + 2 * RLWE256_Q));
}

static int16_t power(int16_t base, unsigned exponent)
{
    int16_t result = 1;

    for (; exponent > 0; exponent >>= 1, base = multiply(base, base)) {
        result = exponent & 1 ? multiply(result, base) : result;
    }
    return result;
}

/* Counts in bit-reversed order, so that a layer meets its twiddles as successive odd powers. */
static unsigned next_block(unsigned start)
{
    unsigned bit = RLWE256_N / 2;

    for (; start & bit; bit >>= 1) {
        start ^= bit;
    }
    return start | bit;
}

static void layer(int16_t *a, unsigned half, int16_t root, int inverse)
{
    int16_t twiddle = power(root, half);
    const int16_t step = multiply(twiddle, twiddle);

    for (unsigned done = 0, start = 0; done < RLWE256_N; done += 2 * half) {
        for (unsigned i = start; i < start + half; i++) {
            const int16_t x = a[i], y = inverse ? a[i + half] : multiply(a[i + half], twiddle);

            a[i] = add(x, y);
            a[i + half] = inverse ? multiply(subtract(x, y), twiddle) : subtract(x, y);
        }
        start = next_block(start);
        twiddle = multiply(twiddle, step);
    }
}

void nttforge_rlwe256_ntt(int16_t *a)
{
    for (unsigned i = 0; i < RLWE256_N; i++) {
        a[i] = add(a[i], 0);
    }
    for (unsigned half = RLWE256_N / 2; half > 0; half /= 2) {
        layer(a, half, RLWE256_PSI, 0);
    }
}

void nttforge_rlwe256_invntt(int16_t *a)
{
    const int16_t root = power(RLWE256_PSI, RLWE256_Q - 2), scale = power(RLWE256_N, RLWE256_Q - 2);

    for (unsigned half = 1; half < RLWE256_N; half *= 2) {
        layer(a, half, root, 1);
    }
    for (unsigned i = 0; i < RLWE256_N; i++) {
        a[i] = multiply(a[i], scale);
    }
}

void nttforge_rlwe256_pointwise(int16_t *r, const int16_t *a, const int16_t *b)
{
    for (unsigned i = 0; i < RLWE256_N; i++) {
        r[i] = multiply(a[i], b[i]);
    }
}

void nttforge_rlwe256_add(int16_t *r, const int16_t *a, const int16_t *b)
{
    for (unsigned i = 0; i < RLWE256_N; i++) {
        r[i] = add(a[i], b[i]);
    }
}

void nttforge_rlwe256_sub(int16_t *r, const int16_t *a, const int16_t *b)
{
    for (unsigned i = 0; i < RLWE256_N; i++) {
        r[i] = subtract(a[i], b[i]);
    }
}
