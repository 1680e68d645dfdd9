//! Inline assembly and architecture intrinsics.

// The compiler hides the module of another architecture from other crates.
pub mod aarch64;
pub mod x86_64;

#[builtin_macro] macro_rules! asm { () => {} }
#[builtin_macro] macro_rules! global_asm { () => {} }
#[builtin_macro] macro_rules! naked_asm { () => {} }
pub use {asm, global_asm, naked_asm};
