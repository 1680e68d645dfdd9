//! Uses Rust source and a C object that the rules in build.toml make.

const PLANETS: &[&str] = &include!(concat!(env!("OUT_DIR"), "/planets.rs"));

unsafe extern "C" {
    fn checksum(bytes: *const u8, length: usize) -> u32;
}

fn main() {
    for name in PLANETS {
        println!("{name}: {}", unsafe { checksum(name.as_ptr(), name.len()) });
    }
}
