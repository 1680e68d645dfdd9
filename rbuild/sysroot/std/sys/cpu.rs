//! CPU feature detection on aarch64, from the hardware capabilities that Linux reports.

/// The bits of a feature. Those of `AT_HWCAP2` start at 32.
#[doc(hidden)]
#[macro_export]
macro_rules! __aarch64_capabilities {
    ("fp") => { 1 << 0 }; ("asimd") => { 1 << 1 }; ("neon") => { 1 << 1 }; ("pmull") => { 1 << 4 };
    ("aes") => { 1 << 3 | 1 << 4 }; ("sha2") => { 1 << 5 | 1 << 6 }; ("crc") => { 1 << 7 }; ("lse") => { 1 << 8 };
    ("fp16") => { 1 << 9 | 1 << 10 }; ("rdm") => { 1 << 12 }; ("jsconv") => { 1 << 13 }; ("fcma") => { 1 << 14 };
    ("rcpc") => { 1 << 15 }; ("dpb") => { 1 << 16 }; ("sha3") => { 1 << 17 | 1 << 21 };
    ("sm4") => { 1 << 18 | 1 << 19 }; ("dotprod") => { 1 << 20 }; ("sve") => { 1 << 22 }; ("fhm") => { 1 << 23 };
    ("dit") => { 1 << 24 }; ("lse2") => { 1 << 25 }; ("rcpc2") => { 1 << 26 }; ("flagm") => { 1 << 27 };
    ("ssbs") => { 1 << 28 }; ("sb") => { 1 << 29 }; ("paca") => { 1 << 30 }; ("pacg") => { 1 << 31 };
    ("dpb2") => { 1 << 32 }; ("sve2") => { 1 << 33 }; ("frintts") => { 1 << 40 }; ("f32mm") => { 1 << 42 };
    ("f64mm") => { 1 << 43 }; ("i8mm") => { 1 << 45 }; ("bf16") => { 1 << 46 }; ("rand") => { 1 << 48 };
    ("bti") => { 1 << 49 }; ("mte") => { 1 << 50 }; ("sve2-aes") => { 1 << 34 | 1 << 35 };
    ("sve2-bitperm") => { 1 << 36 }; ("sve2-sha3") => { 1 << 37 }; ("sve2-sm4") => { 1 << 38 };
    ("tme") => { 1 << 63 }; // Linux does not report it
    ($feature:tt) => { $crate::compile_error!($crate::concat!("unknown aarch64 target feature: ", $feature)) };
}

macro_rules! is_aarch64_feature_detected {
    ($feature:tt $(,)?) => {
        $crate::cfg_select! {
            target_arch = "aarch64" => { $crate::arch::__has_capabilities($crate::__aarch64_capabilities!($feature)) }
            _ => { $crate::compile_error!("this macro is for another architecture") }
        }
    };
}
pub use is_aarch64_feature_detected;

#[doc(hidden)]
pub fn __has_capabilities(mask: u64) -> bool {
    const AT_HWCAP: u64 = 16;
    const AT_HWCAP2: u64 = 26;
    let (low, high) = unsafe { (super::c::getauxval(AT_HWCAP) as u64, super::c::getauxval(AT_HWCAP2) as u64) };
    (low & 0xffff_ffff | (high & 0x7fff_ffff) << 32) & mask == mask
}
