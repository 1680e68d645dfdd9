include $(shell rbuild rules make)

all: tool caller greeter

# A Rust program from tool.rs, which uses the library in shapes.rs.
tool: libshapes.rlib

# A C program that links the Rust in fib.rs.
caller: caller.c libfib.a
	$(CC) -o $@ $^ $(RUST_LDLIBS)

# A whole package.
greeter:
	$(call rbuild-package,pkg)

clean:
	$(RM) -r tool caller greeter lib*.a lib*.rlib $(RBUILD_DEPS)

.PHONY: all clean
