#include <stddef.h>

unsigned checksum(const unsigned char *bytes, size_t length) {
    unsigned sum = 0;
    while (length--)
        sum += *bytes++;
    return sum;
}
