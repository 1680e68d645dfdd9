//! CPU feature detection.

use crate::arch::asm;
use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Copy, Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct CpuidResult { pub eax: u32, pub ebx: u32, pub ecx: u32, pub edx: u32 }

pub fn __cpuid_count(leaf: u32, sub_leaf: u32) -> CpuidResult {
    let (eax, ebx, ecx, edx): (u32, u32, u32, u32);
    // `rbx` may not be an operand.
    unsafe {
        asm!(
            "mov rsi, rbx", "cpuid", "xchg rsi, rbx", out("esi") ebx, inout("eax") leaf => eax,
            inout("ecx") sub_leaf => ecx, out("edx") edx
        )
    };
    CpuidResult { eax, ebx, ecx, edx }
}

pub fn __cpuid(leaf: u32) -> CpuidResult { __cpuid_count(leaf, 0) }

pub fn __get_cpuid_max(leaf: u32) -> (u32, u32) {
    let registers = __cpuid(leaf);
    (registers.eax, registers.ebx)
}

pub const _XCR_XFEATURE_ENABLED_MASK: u32 = 0;

pub unsafe fn _xgetbv(register: u32) -> u64 {
    let (low, high): (u32, u32);
    unsafe { asm!("xgetbv", in("ecx") register, out("eax") low, out("edx") high) };
    (high as u64) << 32 | low as u64
}

const HAS_KEY_LOCKER: u32 = 1 << 23;
const OS_SAVES_STATE: u32 = 1 << 27;
const AVX_STATE: u32 = 0x06;
const AVX512_STATE: u32 = 0xe6;

// The words of `cpuid` that have feature bits: the leaf, the sub-leaf if any, and the register.
const LEAF_1_ECX: usize = 0;
const LEAF_7_EBX: usize = 1;
const LEAF_7_ECX: usize = 2;
const LEAF_7_EDX: usize = 3;
const LEAF_7_1_EAX: usize = 4;
const LEAF_7_1_EDX: usize = 5;
const LEAF_13_1_EAX: usize = 6;
const LEAF_25_EBX: usize = 7;
const EXTENDED_ECX: usize = 8;

/// Returns the words above, and then the XSAVE state mask with its lowest bit set.
fn read_feature_words() -> [u32; 10] {
    const ABSENT: CpuidResult = CpuidResult { eax: 0, ebx: 0, ecx: 0, edx: 0 };
    let max_leaf = __cpuid(0).eax;
    let basic = __cpuid(1).ecx;
    let first = if max_leaf >= 7 { __cpuid(7) } else { ABSENT };
    let second = if first.eax >= 1 { __cpuid_count(7, 1) } else { ABSENT };
    let xsave = if max_leaf >= 13 { __cpuid_count(13, 1).eax } else { 0 };
    let key_locker = if first.ecx & HAS_KEY_LOCKER != 0 { __cpuid(25).ebx } else { 0 };
    let state = if basic & OS_SAVES_STATE != 0 { unsafe { _xgetbv(0) as u32 } } else { 0 };
    let extended = __cpuid(0x8000_0001).ecx;
    [basic, first.ebx, first.ecx, first.edx, second.eax, second.edx, xsave, key_locker, extended, state | 1]
}

/// Whether the feature that `is_x86_feature_detected!` calls `name` is present, and enabled by the system.
#[doc(hidden)]
pub fn __has_feature(name: &str) -> bool {
    // `cpuid` is slow in a virtual machine, so it is cached. The last word is 0 until the others are stored.
    static WORDS: [AtomicU32; 10] = [const { AtomicU32::new(0) }; 10];
    let (word, bit, state) = match name {
        "tsc" | "mmx" | "fxsr" | "sse" | "sse2" => return true,
        "sse3" => (LEAF_1_ECX, 0, 0),
        "pclmulqdq" => (LEAF_1_ECX, 1, 0),
        "ssse3" => (LEAF_1_ECX, 9, 0),
        "fma" => (LEAF_1_ECX, 12, AVX_STATE),
        "cmpxchg16b" => (LEAF_1_ECX, 13, 0),
        "sse4.1" => (LEAF_1_ECX, 19, 0),
        "sse4.2" => (LEAF_1_ECX, 20, 0),
        "movbe" => (LEAF_1_ECX, 22, 0),
        "popcnt" => (LEAF_1_ECX, 23, 0),
        "aes" => (LEAF_1_ECX, 25, 0),
        "xsave" => (LEAF_1_ECX, 26, AVX_STATE),
        "avx" => (LEAF_1_ECX, 28, AVX_STATE),
        "f16c" => (LEAF_1_ECX, 29, AVX_STATE),
        "rdrand" => (LEAF_1_ECX, 30, 0),
        "bmi1" => (LEAF_7_EBX, 3, 0),
        "avx2" => (LEAF_7_EBX, 5, AVX_STATE),
        "bmi2" => (LEAF_7_EBX, 8, 0),
        "ermsb" => (LEAF_7_EBX, 9, 0),
        "avx512f" => (LEAF_7_EBX, 16, AVX512_STATE),
        "avx512dq" => (LEAF_7_EBX, 17, AVX512_STATE),
        "rdseed" => (LEAF_7_EBX, 18, 0),
        "adx" => (LEAF_7_EBX, 19, 0),
        "avx512cd" => (LEAF_7_EBX, 28, AVX512_STATE),
        "sha" => (LEAF_7_EBX, 29, 0),
        "avx512bw" => (LEAF_7_EBX, 30, AVX512_STATE),
        "avx512vl" => (LEAF_7_EBX, 31, AVX512_STATE),
        "gfni" => (LEAF_7_ECX, 8, 0),
        "vaes" => (LEAF_7_ECX, 9, AVX_STATE),
        "vpclmulqdq" => (LEAF_7_ECX, 10, AVX_STATE),
        "avx512ifma" => (LEAF_7_EBX, 21, AVX512_STATE),
        "avx512pf" => (LEAF_7_EBX, 26, AVX512_STATE),
        "avx512er" => (LEAF_7_EBX, 27, AVX512_STATE),
        "rtm" => (LEAF_7_EBX, 11, 0),
        "avx512vbmi" => (LEAF_7_ECX, 1, AVX512_STATE),
        "avx512vbmi2" => (LEAF_7_ECX, 6, AVX512_STATE),
        "avx512vnni" => (LEAF_7_ECX, 11, AVX512_STATE),
        "avx512bitalg" => (LEAF_7_ECX, 12, AVX512_STATE),
        "avx512vpopcntdq" => (LEAF_7_ECX, 14, AVX512_STATE),
        "avx512vp2intersect" => (LEAF_7_EDX, 8, AVX512_STATE),
        "avx512fp16" => (LEAF_7_EDX, 23, AVX512_STATE),
        "sha512" => (LEAF_7_1_EAX, 0, AVX_STATE),
        "sm3" => (LEAF_7_1_EAX, 1, AVX_STATE),
        "sm4" => (LEAF_7_1_EAX, 2, AVX_STATE),
        "avxvnni" => (LEAF_7_1_EAX, 4, AVX_STATE),
        "avx512bf16" => (LEAF_7_1_EAX, 5, AVX512_STATE),
        "avxifma" => (LEAF_7_1_EAX, 23, AVX_STATE),
        "avxvnniint8" => (LEAF_7_1_EDX, 4, AVX_STATE),
        "avxneconvert" => (LEAF_7_1_EDX, 5, AVX_STATE),
        "avxvnniint16" => (LEAF_7_1_EDX, 10, AVX_STATE),
        "xsaveopt" => (LEAF_13_1_EAX, 0, AVX_STATE),
        "xsavec" => (LEAF_13_1_EAX, 1, AVX_STATE),
        "xsaves" => (LEAF_13_1_EAX, 3, AVX_STATE),
        "kl" => (LEAF_25_EBX, 0, 0),
        "widekl" => (LEAF_25_EBX, 2, 0),
        "lzcnt" | "abm" => (EXTENDED_ECX, 5, 0),
        "sse4a" => (EXTENDED_ECX, 6, 0),
        "tbm" => (EXTENDED_ECX, 21, 0),
        _ => return false,
    };
    if WORDS[9].load(Acquire) == 0 {
        let words = read_feature_words();
        for index in 0..10 { WORDS[index].store(words[index], Release) }
    }
    WORDS[word].load(Relaxed) >> bit & 1 == 1 && WORDS[9].load(Relaxed) & state == state
}
