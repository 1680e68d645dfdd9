#include <stdio.h>

#include "words.h"

int main(int argc, char **argv) {
    for (int index = 1; index < argc; index++) {
        printf("%ld\n", count_distinct_words(argv[index]));
    }
    return 0;
}
