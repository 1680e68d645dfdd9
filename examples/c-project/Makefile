# A C program with a part in Rust. `make dist` packs the sources with the Rust translated, so that building the
# archive takes only a C compiler.
CFLAGS ?= -O2
LDLIBS = -lm -lpthread

count: main.o words.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

main.o: words.h

# The archive has no words.rs, so there words.c is an ordinary source file.
ifneq ($(wildcard words.rs),)
words.c: words.rs
	rbuild compile $< --edition 2024 --crate-type staticlib -O --emit c -o $@
endif

dist: count.tar
count.tar: Makefile main.c words.h words.c
	tar -cf $@ $^

clean:
	$(RM) count count.tar *.o

.PHONY: dist clean
