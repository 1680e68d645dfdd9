//! The aarch64 intrinsics. They are generated: see `tools/neon_intrinsics`.

/// Each row is a vector, its lanes and its alignment, then the tuples of two, three and four of it.
macro_rules! vectors {
    ($($Vector:ident $Lanes:tt $align:literal: $Pair:ident $Triple:ident $Quadruple:ident;)*) => {$(
        #[derive(Clone, Copy, Debug)] #[repr(C, align($align))] pub struct $Vector($Lanes);
        #[derive(Clone, Copy, Debug)] #[repr(C)] pub struct $Pair(pub $Vector, pub $Vector);
        #[derive(Clone, Copy, Debug)] #[repr(C)] pub struct $Triple(pub $Vector, pub $Vector, pub $Vector);
        #[derive(Clone, Copy, Debug)] #[repr(C)]
        pub struct $Quadruple(pub $Vector, pub $Vector, pub $Vector, pub $Vector);
    )*};
}

vectors! {
    int8x8_t [i8; 8] 8: int8x8x2_t int8x8x3_t int8x8x4_t;
    int8x16_t [i8; 16] 16: int8x16x2_t int8x16x3_t int8x16x4_t;
    int16x4_t [i16; 4] 8: int16x4x2_t int16x4x3_t int16x4x4_t;
    int16x8_t [i16; 8] 16: int16x8x2_t int16x8x3_t int16x8x4_t;
    int32x2_t [i32; 2] 8: int32x2x2_t int32x2x3_t int32x2x4_t;
    int32x4_t [i32; 4] 16: int32x4x2_t int32x4x3_t int32x4x4_t;
    int64x1_t [i64; 1] 8: int64x1x2_t int64x1x3_t int64x1x4_t;
    int64x2_t [i64; 2] 16: int64x2x2_t int64x2x3_t int64x2x4_t;
    uint8x8_t [u8; 8] 8: uint8x8x2_t uint8x8x3_t uint8x8x4_t;
    uint8x16_t [u8; 16] 16: uint8x16x2_t uint8x16x3_t uint8x16x4_t;
    uint16x4_t [u16; 4] 8: uint16x4x2_t uint16x4x3_t uint16x4x4_t;
    uint16x8_t [u16; 8] 16: uint16x8x2_t uint16x8x3_t uint16x8x4_t;
    uint32x2_t [u32; 2] 8: uint32x2x2_t uint32x2x3_t uint32x2x4_t;
    uint32x4_t [u32; 4] 16: uint32x4x2_t uint32x4x3_t uint32x4x4_t;
    uint64x1_t [u64; 1] 8: uint64x1x2_t uint64x1x3_t uint64x1x4_t;
    uint64x2_t [u64; 2] 16: uint64x2x2_t uint64x2x3_t uint64x2x4_t;
    poly8x8_t [u8; 8] 8: poly8x8x2_t poly8x8x3_t poly8x8x4_t;
    poly8x16_t [u8; 16] 16: poly8x16x2_t poly8x16x3_t poly8x16x4_t;
    poly16x4_t [u16; 4] 8: poly16x4x2_t poly16x4x3_t poly16x4x4_t;
    poly16x8_t [u16; 8] 16: poly16x8x2_t poly16x8x3_t poly16x8x4_t;
    poly64x1_t [u64; 1] 8: poly64x1x2_t poly64x1x3_t poly64x1x4_t;
    poly64x2_t [u64; 2] 16: poly64x2x2_t poly64x2x3_t poly64x2x4_t;
    float16x4_t [u16; 4] 8: float16x4x2_t float16x4x3_t float16x4x4_t;
    float16x8_t [u16; 8] 16: float16x8x2_t float16x8x3_t float16x8x4_t;
    float32x2_t [f32; 2] 8: float32x2x2_t float32x2x3_t float32x2x4_t;
    float32x4_t [f32; 4] 16: float32x4x2_t float32x4x3_t float32x4x4_t;
    float64x1_t [f64; 1] 8: float64x1x2_t float64x1x3_t float64x1x4_t;
    float64x2_t [f64; 2] 16: float64x2x2_t float64x2x3_t float64x2x4_t;
}

#[inline]
fn map_lanes<T: Copy, const COUNT: usize>(compute_lane: impl Fn(usize) -> T + Copy) -> [T; COUNT] {
    let mut lanes = [compute_lane(0); COUNT];
    let mut index = 1;
    while index < COUNT {
        lanes[index] = compute_lane(index);
        index += 1;
    }
    lanes
}

#[inline]
fn fold_lanes<T: Copy, R: Copy, const COUNT: usize>(lanes: [T; COUNT], start: R, fold: impl Fn(R, T) -> R + Copy) -> R {
    let (mut result, mut index) = (start, 0);
    while index < COUNT {
        result = fold(result, lanes[index]);
        index += 1;
    }
    result
}

/// Returns lane `index` of the concatenation of `low` and `high`.
#[inline]
fn select_lane<T: Copy, const COUNT: usize>(low: &[T; COUNT], high: &[T; COUNT], index: usize) -> T {
    if index < COUNT { low[index] } else { high[index - COUNT] }
}

#[inline]
fn to_mask(condition: bool) -> i8 { -(condition as i8) }

/// Returns the position in a `Tuple` of `vector_count` vectors of the lane that is at `index` in memory.
#[inline]
fn get_lane_position<Lane, Tuple>(index: usize, vector_count: usize) -> usize {
    index % vector_count * (size_of::<Tuple>() / size_of::<Lane>() / vector_count) + index / vector_count
}

#[inline]
unsafe fn load_interleaved<Lane, Tuple>(source: *const Lane, vector_count: usize) -> Tuple {
    let mut tuple = crate::mem::MaybeUninit::<Tuple>::uninit();
    for index in 0..size_of::<Tuple>() / size_of::<Lane>() {
        let position = get_lane_position::<Lane, Tuple>(index, vector_count);
        unsafe { (tuple.as_mut_ptr() as *mut Lane).add(position).write(source.add(index).read_unaligned()) };
    }
    unsafe { tuple.assume_init() }
}

#[inline]
unsafe fn store_interleaved<Lane, Tuple: Copy>(destination: *mut Lane, tuple: Tuple, vector_count: usize) {
    for index in 0..size_of::<Tuple>() / size_of::<Lane>() {
        let position = get_lane_position::<Lane, Tuple>(index, vector_count);
        unsafe { destination.add(index).write_unaligned((&raw const tuple as *const Lane).add(position).read()) };
    }
}

#[on_demand_items = "generated.rs"]
mod generated {
    use super::*;
    use crate::arch::asm;
    use crate::intrinsics::vector_op;
}
pub use generated::*;
