/* The transforms mod 12289, in constant time and without tables. All outputs lie in [0, q). */
#include "modq.h"

static uint32_t multiply(uint32_t a, uint32_t b)
{
    return nttforge_reduce(a * b);
}

static uint32_t power(uint32_t base, unsigned exponent)
{
    uint32_t result = 1;

    for (; exponent > 0; exponent >>= 1, base = multiply(base, base)) {
        if (exponent & 1) {
            result = multiply(result, base);
        }
    }
    return result;
}

static void bit_reverse(int16_t *a, unsigned n)
{
    for (unsigned i = 0, reversed = 0; i < n; i++) {
        unsigned bit = n >> 1;

        if (i < reversed) {
            int16_t swapped = a[i];

            a[i] = a[reversed];
            a[reversed] = swapped;
        }
        for (; reversed & bit; bit >>= 1) {
            reversed ^= bit;
        }
        reversed |= bit;
    }
}

/* From coefficients in bit-reversed order, the values at first * step^k for k = 0..n-1.
 * step has order n. Each layer joins the values of two halves, at the squares of those points. */
static void evaluate(int16_t *a, unsigned n, uint32_t first, uint32_t step)
{
    for (unsigned half = 1, blocks = n >> 1; half < n; half *= 2, blocks >>= 1) {
        uint32_t twiddle = power(first, blocks), twiddle_step = power(step, blocks);

        for (unsigned k = 0; k < half; k++, twiddle = multiply(twiddle, twiddle_step)) {
            for (unsigned i = k; i < n; i += 2 * half) {
                int32_t even = a[i];
                int32_t odd = (int32_t)multiply((uint32_t)(a[i + half] + NTTFORGE_Q), twiddle);

                a[i] = (int16_t)nttforge_canonical(even + odd);
                a[i + half] = (int16_t)nttforge_canonical(even - odd);
            }
        }
    }
}

static void forward(int16_t *a, unsigned n, uint32_t psi)
{
    evaluate(a, n, psi, multiply(psi, psi));
}

/* The result is divided by `scale`, as well as by n. */
static void inverse(int16_t *a, unsigned n, uint32_t psi, uint32_t scale)
{
    uint32_t psi_inverse = power(psi, NTTFORGE_Q - 2);
    uint32_t factor = power(multiply(n, scale), NTTFORGE_Q - 2);

    evaluate(a, n, 1, multiply(psi_inverse, psi_inverse));
    for (unsigned i = 0; i < n; i++, factor = multiply(factor, psi_inverse)) {
        a[i] = (int16_t)multiply((uint32_t)a[i], factor);
    }
}

void nttforge_newhope1024_ntt(int16_t a[1024])
{
    forward(a, 1024, 7);
}

void nttforge_newhope1024_bitrev(int16_t a[1024])
{
    bit_reverse(a, 1024);
}

void nttforge_newhope1024_invntt(int16_t a[1024])
{
    inverse(a, 1024, 7, 1);
}

void nttforge_newhope512_ntt(int16_t a[512])
{
    forward(a, 512, 10968);
}

void nttforge_newhope512_bitrev(int16_t a[512])
{
    bit_reverse(a, 512);
}

void nttforge_newhope512_invntt(int16_t a[512])
{
    inverse(a, 512, 10968, 1);
}

void nttforge_hila5_ntt(int16_t a[1024])
{
    bit_reverse(a, 1024);
    forward(a, 1024, 1945);
    bit_reverse(a, 1024);
}

void nttforge_hila5_invntt(int16_t a[1024])
{
    inverse(a, 1024, 1945, 27 * 27);
}
