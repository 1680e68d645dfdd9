//! Each function has mistakes that the first suggestion of each error repairs.
#![allow(unused)]

#[derive(Clone)]
struct Point { x: u32, name: String }
enum Shape { Dot, Line(u8), Area { width: u8 } }
fn take_str(_: &str) {}
fn take_mut(_: &mut Vec<u8>) {}
fn take_u64(_: u64) {}
fn take_string(_: String) {}
async fn load() -> Result<u8, ()> { Ok(1) }

fn borrow(text: String) { take_str(text); take_str(format!("{}", 1)); }
fn borrow_sum(text: String) { take_str(text + "a"); }
fn borrow_mutably(mut bytes: Vec<u8>) { take_mut(bytes); take_mut(&bytes); }
fn remove_borrow(count: u64) { take_u64(&count); }
fn dereference(count: &&u64) -> u64 { count }
fn dereference_shorthand(x: &u32, name: &str) -> Point { Point { x, name } }
fn clone_referent(point: &Point) -> Point { point }
fn compare(left: &u8, right: u8) -> bool { left == right }
fn add_assign(total: &mut u8) { total += 1; }
fn widen(small: u8, size: usize) { take_u64(small + 1); take_u64(size); take_u64(1u8); }
fn widen_operand(large: u64, small: u8) -> bool { large < small }
fn index(bytes: &[u8], position: u32) -> u8 { bytes[position] }
fn literals() -> (f64, char) { let ratio: f64 = 1; let letter: char = "a"; (ratio, letter) }
fn convert(text: &str, name: &Option<String>) -> Vec<u8> { take_string("a"); let _: &[u8] = text; let _: Option<&str> = name; &[1u8][..] }
fn wrap(count: u8) -> Option<u8> { if count > 1 { return count; } None }
fn wrap_variant() -> Shape { 1 }
fn propagate(text: &str) -> Result<u8, std::num::ParseIntError> { let count: u8 = text.parse::<u8>(); Ok(count) }
fn unwrap(count: Option<u64>) { take_u64(count); }
fn unwrap_receiver(point: Option<Point>, text: Option<&str>) -> Option<usize> { let x = point.x; Some(text.len()) }
fn option_in_result(count: Result<u8, ()>) -> Option<u8> { Some(count?) }
fn missing_ok() -> Result<(), ()> { take_u64(1); }
fn extra_semicolon() -> u8 { 1 + 1; }
fn missing_return_type() { 1u8 }
fn missing_return(flag: bool) -> u8 { if flag { 1u8 } 2 }
fn assignment_as_condition(mut count: u8) { if count = 1 {} }
fn uncalled(text: &str) -> usize { text.len }
fn called_field(point: Point) -> u32 { point.x() }
async fn missing_await() -> Result<u8, ()> { let count = load()?; let _ = load().is_ok(); load() }

fn wrapped_scrutinee(text: Result<Option<u8>, ()>) -> Result<(), ()> { if let Some(count) = text {} Ok(()) }
fn owned_scrutinee(text: String) { match text { "a" => {} _ => {} } }
fn narrow_left_operand(small: u8, large: u64) -> bool { small < large }
fn ambiguous_number() { let count = 2; count.pow(2); }
fn discarded_iterator() -> impl Iterator<Item = u8> { [1u8].into_iter(); }
fn elided_lifetime() -> &str { "a" }

fn nested_element(name: Option<u8>) -> Option<(u8, bool)> { Some((name, true)) }
fn assign_through_call(counts: &mut Vec<u8>) { counts.first_mut().unwrap() += 1; }
fn compare_unsized(left: &[u8], right: Box<[u8]>) -> bool { *left == right }
impl Iterator for Point { type Item = u8; fn next(&self) -> Option<u8> { None } }
impl From<u8> for Shape { fn from(_: u16) -> Shape { Shape::Dot } }

fn borrowed_twice(point: Point) { point.name.push('a'); point.name.push('b'); }
fn uninitialized() -> u8 { let count: u8; count }
fn moved_into_generic(path: std::path::PathBuf) { std::fs::read(path); drop(path); }
fn immutable() { let bytes = vec![1]; bytes.push(2); let count = 1; count = 2; }
fn immutable_pattern(pairs: &[u8]) { for &count in pairs { count += 1; } }
fn shared_parameter<'a>(bytes: &'a Vec<u8>) { bytes.push(1); }
fn shared_initializer(mut bytes: Vec<u8>) { let view = &bytes; view.push(1); for byte in bytes.iter() { *byte = 0; } }
impl Point {
    fn reset(&self) { self.x = 0; }
    fn get_x(&self) -> u32 { x }
    fn get_name(&self) -> String { self.name }
}
fn moved(name: String) { let point = Point { x: 1, name }; take_string(name); }
fn moved_by_loop(names: Vec<String>) { for name in names {} drop(names); }
fn escaping(count: u8) -> impl Fn() -> u8 { || count }

fn import() { let _: HashMap<u8, u8> = Default::default(); }
mod nested {
    //! An import follows the inner attributes.
    fn import_module() -> fmt::Result { Ok(()) }
    fn import_trait(mut file: std::fs::File) { file.flush(); }
}
fn macro_call() { println("a"); }
fn iterate(bytes: Vec<u8>) -> usize { bytes.map(|byte| 1).count() }

struct Unprintable;
struct Unequal;
struct Unique;
struct Key;
fn derive_debug() { println!("{:?}", vec![Unprintable]); }
fn derive_partial_eq() -> bool { Unequal == Unequal }
fn derive_clone(values: Vec<Unique>) -> Vec<Unique> { values.clone() }
fn derive_supertraits(mut keys: Vec<Key>) { keys.sort(); }
fn bound<T>(value: T) { println!("{value}"); }
fn second_bound<T: Default>(value: T) -> T { value.clone() }
fn operator_bound<T>(left: T, right: T) -> bool { left < right }

fn missing_arms(shape: Shape) -> u8 {
    match shape {
        Shape::Dot => 0
    }
}
fn missing_arm_out_of_scope(left: u8) -> u8 { match left.cmp(&1) { std::cmp::Ordering::Less => 0 } }
fn missing_field() -> Point { Point { x: 1 } }
fn missing_pattern_field(point: Point) { let Point { x } = point; }
fn refutable(count: Option<u8>) { let Some(value) = count; }

fn misspelled(point: Point, count: u8) { let _ = point.nmae; let _ = point.name.to_strng(); let _ = cuont; }
fn misspelled_trait_method(bytes: &[u8]) -> Vec<&u8> { bytes.iter().colect() }
fn misspelled_variant() -> Shape { Shape::Doot }
fn missing_semicolon() {
    take_u64(1)
    take_u64(2);
}
