#include "bytes.h"
#include "kernels.h"

void nttforge_chacha_noise(int16_t a[1024], const uint8_t seed[40])
{
    nttforge_wipe(a, 1024 * sizeof *a);
    nttforge_chacha_noise_add(a, seed);
}
