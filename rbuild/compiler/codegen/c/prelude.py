"""The start of every C file: the types, macros and routines that generated code uses.

It needs GCC's attributes and built-in functions, which Clang has too, since standard C cannot name an arbitrary symbol
or access untyped memory atomically. Every function is `static`, so a program can link several such files.
"""

from __future__ import annotations

from typing import Final

PRELUDE: Final = r"""
#include <setjmp.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#pragma STDC FP_CONTRACT OFF
#define QUOTED_SYMBOL(name) __asm__(name)
#else
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Waddress"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wclobbered"
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#pragma GCC diagnostic ignored "-Wdiv-by-zero"
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wnonnull"
#pragma GCC diagnostic ignored "-Woverflow"
#pragma GCC diagnostic ignored "-Woverlength-strings"
#pragma GCC diagnostic ignored "-Wreturn-type"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#pragma GCC diagnostic ignored "-Wunused-but-set-parameter"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC optimize("fp-contract=off", "stack-clash-protection")
#define QUOTED_SYMBOL(name) __asm__("\"" name "\"")
#endif

/* A foreign function has other C types for the same registers, so no check may compare the two declarations. */
#if defined(__clang__) && __clang_major__ >= 17
#define C_BOUNDARY __attribute__((no_sanitize("function")))
#else
#define C_BOUNDARY
#endif

#define ALIGNED(align) __attribute__((aligned(align)))
#define COLD __attribute__((cold, noinline))
#define PACKED __attribute__((packed))
#define SECTION(name) __attribute__((section(name), used))
#define UNTYPED __attribute__((packed, may_alias))
#define USED __attribute__((used))

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
__extension__ typedef unsigned __int128 u128;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef u64 Vector __attribute__((vector_size(16)));
typedef void Function(void);
typedef u8 Object[];
typedef struct { const char *file; u64 length; u32 line, column; } Location;

/* Memory has no type, and only an atomic access is aligned. */
typedef struct UNTYPED { u8 value; } Memory8;
typedef struct UNTYPED { u16 value; } Memory16;
typedef struct UNTYPED { u32 value; } Memory32;
typedef struct UNTYPED { u64 value; } Memory64;
#define M8(address) ((Memory8 *)(address))->value
#define M16(address) ((Memory16 *)(address))->value
#define M32(address) ((Memory32 *)(address))->value
#define M64(address) ((Memory64 *)(address))->value
#define V8(address) ((volatile Memory8 *)(address))->value
#define V16(address) ((volatile Memory16 *)(address))->value
#define V32(address) ((volatile Memory32 *)(address))->value
#define V64(address) ((volatile Memory64 *)(address))->value
#define QUALIFIED_COPY(qualifier, to, from, size) \
    do { typedef qualifier struct UNTYPED { u8 bytes[size]; } T; *(T *)(to) = *(T *)(from); } while (0)
#define COPY(to, from, size) QUALIFIED_COPY(, to, from, size)
#define VOLATILE_COPY(to, from, size) QUALIFIED_COPY(volatile, to, from, size)
#define SLOT(name, size, align) _Alignas(align) u8 name[size] = {0}
#define LARGE_SLOT(name, size, align) _Alignas(align) u8 name[size]; __asm__("" : "=m"(name))
#define ESCAPE(address) __asm__ volatile("" : : "r"(address) : "memory")

#define ATOMIC_LOAD(T, address) __atomic_load_n((T *)(address), __ATOMIC_SEQ_CST)
#define ATOMIC_STORE(T, address, value) __atomic_store_n((T *)(address), (T)value, __ATOMIC_RELEASE)
#define ATOMIC_SWAP(T, address, value) __atomic_exchange_n((T *)(address), (T)value, __ATOMIC_SEQ_CST)
#define ATOMIC_ADD(T, address, value) __atomic_fetch_add((T *)(address), (T)value, __ATOMIC_SEQ_CST)
#define COMPARE_EXCHANGE(T, address, expected, value) __sync_val_compare_and_swap((T *)(address), (T)expected, (T)value)

#ifdef __x86_64__
#define SPIN_HINT() __builtin_ia32_pause()
/* An unaligned field puts an argument on the stack, whatever its size. */
#define STACK_ARGUMENT(word_count, align) \
    union ALIGNED(align) { u64 words[word_count]; struct PACKED { u8 first; u16 unaligned; } layout; }
#else
#define SPIN_HINT() __asm__ volatile("isb")
#endif

#define ROTATE_LEFT(value, amount, mask) ((u64)value << (amount & mask) | (u64)value >> (-(amount) & mask))
#define F32 __rbuild_f32_from_bits
#define F64 __rbuild_f64_from_bits
#define BITS32 __rbuild_f32_to_bits
#define BITS64 __rbuild_f64_to_bits
static inline float F32(u64 bits) { return (union { u32 bits; float value; }){(u32)bits}.value; }
static inline double F64(u64 bits) { return (union { u64 bits; double value; }){bits}.value; }
static inline u64 BITS32(float value) { return (union { float value; u32 bits; }){value}.bits; }
static inline u64 BITS64(double value) { return (union { double value; u64 bits; }){value}.bits; }
static inline u64 __rbuild_f64_to_i64(double value) {
    return value != value ? 0 : value >= 0x1p63 ? ~0ul >> 1 : value <= -0x1p63 ? 1ul << 63 : (u64)(i64)value;
}
static inline u64 __rbuild_f64_to_u64(double value) { return value >= 0x1p64 ? ~0ul : value > 0 ? (u64)value : 0; }

/* Unlike C, Rust allows any pointer with a size of 0. */
static inline void __rbuild_memcpy(u64 to, u64 from, u64 size) {
    if (size) __builtin_memcpy((void *)to, (void *)from, size);
}
static inline void __rbuild_memmove(u64 to, u64 from, u64 size) {
    if (size) __builtin_memmove((void *)to, (void *)from, size);
}
static inline void __rbuild_memset(u64 to, u64 byte, u64 size) {
    if (size) __builtin_memset((void *)to, (u8)byte, size);
}
static inline u64 __rbuild_memcmp(u64 left, u64 right, u64 size) {
    return size ? (u64)__builtin_memcmp((void *)left, (void *)right, size) : 0;
}

/* Hides which function `address` is, for a call with another type than its definition's. */
static inline u64 __rbuild_hide(u64 address) { __asm__("" : "+r"(address)); return address; }

/* A function unwinds by setting this variable and returning. */
static _Thread_local u64 __rbuild_exception;
#define ON_UNWIND if (!PANIC_ABORTS && __builtin_expect(__rbuild_exception != 0, 0))
static inline u64 __rbuild_take_exception(void) {
    u64 exception = __rbuild_exception;
    __rbuild_exception = 0;
    return exception;
}
static u64 __rbuild_catch_unwind(u64 function, u64 argument) {
    ((void (*)(u64))function)(argument);
    return __rbuild_take_exception();
}

/* A signal handler can interrupt unwinding. */
#define ENTER_FROM_C() u64 interrupted_exception = __rbuild_take_exception()
#define RETURN_TO_C() __rbuild_exception = interrupted_exception

/* The innermost active call of an extern "C-unwind" function. */
static _Thread_local jmp_buf *__rbuild_foreign_call;
#define CALL_THROUGH_C(...) do { \
    jmp_buf buffer, *volatile outer_call = __rbuild_foreign_call; \
    __rbuild_foreign_call = &buffer; \
    if (!setjmp(buffer)) __VA_ARGS__; \
    __rbuild_foreign_call = outer_call; \
} while (0)
static _Noreturn void __rbuild_unwind_through_c(void) {
    if (__rbuild_foreign_call) longjmp(*__rbuild_foreign_call, 1);
    __builtin_abort();
}
"""
