#include <asm/hwcap.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

void print_expected(void) {
    printf("aarch64 %d %zu %zu %d %d %d\n", (char)-1 < 0, sizeof(struct stat), offsetof(struct stat, st_blocks),
           !!(getauxval(AT_HWCAP) & HWCAP_ASIMD), !!(getauxval(AT_HWCAP2) & HWCAP2_SVE2),
           !!(getauxval(AT_HWCAP) & HWCAP_USCAT));
    fflush(stdout);
}
