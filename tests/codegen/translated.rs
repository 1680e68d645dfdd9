//! Uses what C does not have or leaves undefined. rustc's build of it gives the expected output.
use std::hint::black_box;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};

static DROP_COUNT: AtomicUsize = AtomicUsize::new(0);
struct Guard;
impl Drop for Guard {
    fn drop(&mut self) {
        let caught = catch_unwind(|| panic!("in a destructor")).is_err();
        DROP_COUNT.fetch_add(caught as usize, SeqCst);
    }
}
thread_local!(static LOCAL: Guard = Guard);

#[repr(C, packed)]
struct Packed(u8, &'static str, u64);
static PACKED: Packed = Packed(1, "*/ ??/ \" \\ \0007 é\n#error", u64::MAX);

#[unsafe(export_name = "int */ ??/ main")]
extern "C" fn oddly_named(value: i8) -> i8 { value.wrapping_neg() }
#[unsafe(no_mangle)]
static mut register: u32 = 7;

unsafe extern "C" {
    fn snprintf(buffer: *mut u8, size: usize, format: *const u8, ...) -> i32;
    #[link_name = "int */ ??/ main"]
    fn imported(value: i8) -> i8;
}
unsafe extern "C-unwind" {
    fn qsort(base: *mut u32, count: usize, size: usize, compare: extern "C-unwind" fn(&u32, &u32) -> i32);
}
extern "C-unwind" fn compare_and_panic(_: &u32, _: &u32) -> i32 {
    let _guard = Guard;
    panic!("through C")
}

fn main() {
    std::panic::set_hook(Box::new(|info| println!("line {}", info.location().unwrap().line())));
    let overflow = catch_unwind(|| (Guard, black_box(i32::MAX) + 1).1);
    let foreign = catch_unwind(|| unsafe {
        let _guard = Guard;
        qsort([2, 1].as_mut_ptr(), 2, 4, compare_and_panic)
    });
    let thread = std::thread::spawn(|| LOCAL.with(|_| black_box([0u8; 2])[black_box(2)])).join();
    println!("{} {} {} {}", overflow.is_err(), foreign.is_err(), thread.is_err(), DROP_COUNT.load(SeqCst));

    let (min, shift) = black_box((i64::MIN, 67));
    println!("{} {} {}", min.wrapping_sub(1), min.wrapping_shl(shift), (shift as u16).wrapping_mul(65535).rotate_left(16));
    let wide = black_box(u128::MAX / 3);
    println!("{} {} {}", wide >> shift, (wide as i128).wrapping_mul(-7) % 1000, wide as f32 as u128);
    println!("{:?}", black_box([f64::NAN, 1e300, -1e300]).map(|value| (value as i64, value as u64, value as i8)));

    let atomic = AtomicU8::new(255);
    println!("{} {:?}", atomic.fetch_add(2, SeqCst), atomic.compare_exchange(1, 9, SeqCst, SeqCst));
    let mut buffer = [0u8; 32];
    unsafe {
        std::ptr::copy_nonoverlapping(black_box(std::ptr::null::<u8>()), black_box(std::ptr::null_mut()), black_box(0));
        let length = snprintf(buffer.as_mut_ptr(), 32, b"%d %.1f\0".as_ptr(), imported(-128) as i32, 2.5f64);
        println!("{:?} {}", &buffer[..length as usize], *black_box(&raw const register));
        println!("{}", black_box(buffer.as_ptr().add(1).cast::<u32>()).read_unaligned());
    }
    let packed = black_box(&PACKED);
    println!("{} {:?} {}", packed.0, { packed.1 }.as_bytes(), { packed.2 });

    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::*;
        let equal = _mm_cmpeq_epi8(_mm_loadu_si128(buffer.as_ptr().cast()), _mm_set1_epi8(b'2' as i8));
        assert_eq!(_mm_movemask_epi8(equal), 0b100100);
        assert!(__cpuid(0).eax > 0);
    }
}
