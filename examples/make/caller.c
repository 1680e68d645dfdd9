#include <inttypes.h>
#include <stdio.h>

uint64_t fib(uint32_t n);

int main(void) {
    printf("%" PRIu64 "\n", fib(20));
}
