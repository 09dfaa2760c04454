#include "bytes.h"

/* Nothing to do on a device. It has a file to itself so that a constant-time check can link its
 * own version against the very object code that ships. */
void nttforge_declassify(void *memory, size_t size)
{
    (void)memory;
    (void)size;
}
