// What differs between the architectures: the system layer, unwinding, atomics and assembly. `platform.c` is the oracle.
use std::arch::{asm, global_asm, is_aarch64_feature_detected, naked_asm};
use std::ffi::c_char;
use std::os::linux::raw::stat;
use std::sync::atomic::{AtomicU8, Ordering::*};
use std::sync::{Arc, Condvar, Mutex};

trait IsSigned { const VALUE: bool; }
impl IsSigned for c_char { const VALUE: bool = c_char::MIN != 0; }

global_asm!(".globl get_global", "get_global: mov w0, {}", "ret", const 10);
extern "C" {
    fn get_global() -> i32;
    fn print_expected();
}
#[unsafe(naked)]
extern "C" fn add_naked(_: i32) -> i32 { naked_asm!("add w0, w0, #20 // a comment", "ret") }
static TABLE: [u64; 2] = [30, 31];
extern "C" fn double(value: u64) -> u64 { value * 2 }

fn check_assembly() { unsafe {
    assert_eq!((get_global(), add_naked(1)), (10, 21));
    let (mut sum, mut product, entry, doubled): (u32, f64, u64, u64);
    (sum, product) = (1, 1.5);
    asm!("add {0:w}, {0:w}, {1:w}", "fmul {2:d}, {2:d}, d9", inout(reg) sum, in(reg) 2u8, inout(vreg) product, in("v9") 4.0);
    asm!("adrp x20, {0}", "add x20, x20, :lo12:{0}", "ldr x20, [x20, 8]", sym TABLE, out("x20") entry);
    asm!("bl {}", sym double, inout("x0") 4u64 => doubled, clobber_abi("C"));
    assert_eq!((sum, product, entry, doubled), (3, 6.0, 31, 8));
    asm!("cbz {}, {}", in(reg) 1u64, label { panic!("the branch was taken") });
    asm!("cbz {}, {}", in(reg) 0u64, label { return });
    panic!("the branch was not taken");
} }

fn check_threads() {
    static COUNT: AtomicU8 = AtomicU8::new(0);
    thread_local!(static LOCAL: std::cell::Cell<u32> = const { std::cell::Cell::new(7) });
    let shared = Arc::new((Mutex::new(0), Condvar::new()));
    for _ in 0..4 {
        let shared = shared.clone();
        std::thread::spawn(move || {
            for _ in 0..10_000 { COUNT.fetch_add(1, Relaxed); std::hint::spin_loop() }
            *shared.0.lock().unwrap() += LOCAL.replace(0);
            shared.1.notify_one();
        });
    }
    drop(shared.1.wait_while(shared.0.lock().unwrap(), |sum| *sum < 28));
    assert_eq!((COUNT.load(Acquire), LOCAL.get()), (40_000u32 as u8, 7));
}

fn check_files() {
    std::fs::create_dir_all("outer/inner").unwrap();
    std::fs::create_dir_all("kept/file").unwrap();
    std::os::unix::fs::symlink("../kept", "outer/link").unwrap();
    std::fs::remove_dir_all("outer").unwrap();
    assert_eq!(std::fs::read_dir("kept").unwrap().count(), 1);
    assert!(std::fs::read_dir("main.rs").is_err());
}

struct PrintOnDrop;
impl Drop for PrintOnDrop { fn drop(&mut self) { eprintln!("dropped") } }

#[allow(unconditional_recursion)]
fn overflow_stack(depth: u32) -> u32 { overflow_stack(std::hint::black_box([depth; 5000])[9]) + 1 }

#[allow(deprecated)]
fn main() {
    check_assembly();
    check_threads();
    check_files();
    assert!(std::panic::catch_unwind(|| (PrintOnDrop, u8::MAX + std::hint::black_box(1))).is_err());
    println!(
        "{} {} {} {} {} {} {}", std::env::consts::ARCH, c_char::VALUE as u8, size_of::<stat>(),
        std::mem::offset_of!(stat, st_blocks), is_aarch64_feature_detected!("neon") as u8,
        is_aarch64_feature_detected!("sve2") as u8, is_aarch64_feature_detected!("lse2") as u8,
    );
    unsafe { print_expected() };
    std::thread::spawn(|| overflow_stack(0)).join().unwrap();
}
