"""Programs with mutation points: `«a¦b»` stands for one of its alternatives.

The points cover the ways in which one item can affect another. An alternative that starts with `!` is an error.
"""

import re

LANGUAGE = {
    "base/Cargo.toml": '[package]\nname = "base"\nversion = "0.1.«0¦1¦2»"\nedition = "2021"\n[features]\nloud = []\nwide = []\n'
    '[dependencies]\n«¦optional = { path = "../optional" }»\n',
    "optional/Cargo.toml": '[package]\nname = "optional"\nversion = "0.1.0"\nedition = "2021"\n',
    "optional/src/lib.rs": "pub struct Other;\n«¦impl From<Other> for u16 { fn from(_: Other) -> u16 { 1 } }»\n",
    "Cargo.toml": """[package]
name = "app"
version = "0.1.0"
edition = "2021"
[dependencies]
base = { path = "base", features = [«¦"loud",»«¦"wide"»] }
[profile.dev]
overflow-checks = «true¦true¦false»
[workspace]
""",
    "base/src/lib.rs": """«¦// moved\n¦\n\n\n»
pub const WIDTH: usize = «3¦4¦double(3)»;
pub const fn double(n: usize) -> usize { n * «2¦3» }
pub static GREETING: &str = «"hello"¦"hi"¦"a longer greeting"»;
pub static TABLE: [u16; WIDTH] = [«1¦2¦0»; WIDTH];
pub fn get_table_address() -> *const u16 { &raw const TABLE as *const u16 }
pub type Count = «u32¦u64¦u8»;

#[derive(Debug, Clone, Default«¦, PartialEq»)]
«¦#[repr(C)]»
pub struct Record { «pub id: Count, pub name: String¦pub name: String, pub id: Count¦pub id: Count, pub name: String, pub more: [u8; WIDTH]» }

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Level { «Low, High¦High, Low¦Low = 7, High = WIDTH as isize¦Low, Middle, High» }

#[derive(Debug, Default)]
pub struct Options { pub level: u8, #[cfg(feature = "wide")] pub width: u64, #[cfg(test)] pub is_test: bool }
#[cfg(feature = "wide")]
pub fn width() -> u32 { «80¦120» }
#[cfg(not(feature = "wide"))]
pub fn width() -> u32 { «10¦20» }
#[test]
fn describes() { println!("{} {:?}", describe(), twice(Level::Low)) }
pub fn describe() -> String {
    #[derive(Debug, Default)]
    #[allow(dead_code)]
    enum Local { #[cfg_attr(feature = "loud", default)] Loud, #[cfg_attr(not(feature = "loud"), default)] Quiet }
    format!("{:?} {:?} {} {}", Local::default(), Options::default(), width(), env!("CARGO_PKG_VERSION"))
}

pub trait Speak {
    const VOLUME: u32 = «1¦2»;
    fn word(&self) -> String { «"default"¦"plain"».to_string() }
}
pub trait Shape { «fn sides(&self) -> u32; fn name(&self) -> &str;¦fn name(&self) -> &str; fn sides(&self) -> u32;» }

pub fn twice<T: Clone>(value: T) -> Vec<T> { «vec![value.clone(), value]¦vec![value; 3]» }
#[inline]
pub fn inlined(n: u32) -> u32 { «n + 1¦n * 2¦n» }
pub fn numbers() -> impl Iterator<Item = u32> { «0..3¦[5, 6].into_iter()¦(1..4).map(|n| n * n)» }
pub async fn later() -> u32 { «1¦{ let held = [2u32; 9]; std::future::ready(()).await; held[8] }» }
pub fn volume() -> u32 { if cfg!(feature = "loud") { 11 } else { «1¦2» } }
«#[track_caller]¦»
pub fn line() -> u32 { std::panic::Location::caller().line() }

#[macro_export]
macro_rules! pick { ($a:expr, $b:expr) => { «$a¦$b¦$a + $b» }; }
""",
    "src/main.rs": """«¦// moved\n¦/* a\nb */»
mod extra;
mod names { pub fn answer() -> u32 { «1¦2» } «¦pub fn unused() {}» }
use base::*;
use names::*;
«¦fn answer() -> u32 { 42 }¦use extra::other as answer;»

struct Dog(«u8¦String»);
impl Speak for Dog { «¦const VOLUME: u32 = 9;¦fn word(&self) -> String { "woof".into() }» }
«¦impl Dog { fn word(&self) -> String { "inherent".into() } }»
«¦impl Drop for Dog { fn drop(&mut self) { println!("dropped"); } }»
impl Shape for Dog { fn sides(&self) -> u32 { «4¦5» } fn name(&self) -> &str { "dog" } }

trait Probe { fn probe(&self) -> u32 { 0 } }
impl Probe for &Level {}
fn holds_an_impl() { «¦impl Probe for Level { fn probe(&self) -> u32 { 1 } }» }

fn poll<F: std::future::Future>(future: F) -> (usize, std::task::Poll<F::Output>) {
    (size_of_val(&future), std::pin::pin!(future).poll(&mut std::task::Context::from_waker(std::task::Waker::noop())))
}
static «¦mut »COUNTER: u32 = «0¦5»;

#[test]
fn runs_main() { main() }

fn main() {
    holds_an_impl();«¦ let idle = 1;¦\n¦¦¦! let moved = String::new(); drop(moved); drop(moved);»
    let record = Record { id: «1¦2¦1¦2¦1¦!"one"», ..Default::default() };
    println!("{:?} {}", twice(record), size_of::<Record>());
    println!("{} {} {:?} {}", Level::Low as i32, Level::Low < Level::High, TABLE, GREETING);
    let dog = Dog(Default::default());
    let shape: &dyn Shape = &dog;
    println!("{} {} {} {} {:?}", dog.word(), Dog::VOLUME, shape.name(), shape.sides(), dog.0);
    println!("{} {} {} {}", answer(), inlined(3), pick!(10, 20), (&Level::Low).probe());
    println!("{:?} {:?} {} {} {}", numbers().collect::<Vec<_>>(), poll(later()).1, volume(), line(), line!());
    println!("{} {:?} {}", include_str!("text.txt"), option_env!("BUILD_VARIABLE"), extra::other());
    println!("{} {}", describe(), cfg!(test));
    #[allow(unused_unsafe)]
    let counted = unsafe { COUNTER };
    «¦static ADDED: std::sync::Mutex<u8> = std::sync::Mutex::new(3); *ADDED.lock().unwrap() += 1; println!("{ADDED:?}");»
    assert!(std::ptr::eq(get_table_address(), &raw const TABLE as *const u16));
    println!("{}", [counted as u8, «0¦255»].iter().fold(0u8, |sum, n| sum + n));
}
""",
    "src/text.txt": "«one¦two»",
    "src/«extra.rs¦extra/mod.rs»": "pub fn other() -> u32 { «7¦8¦7¦8¦7¦!7 +» }\n",
    "BUILD_VARIABLE": "«a¦b»",  # the variable, not a file
}

CODE_GENERATORS = {
    "Cargo.toml": """[package]
name = "app"
version = "0.1.«0¦1»"
edition = "2021"
[dependencies]
macros = { path = "macros" }
[workspace]
""",
    "macros/Cargo.toml": '[package]\nname = "macros"\nversion = "0.1.0"\nedition = "2021"\n[lib]\nproc-macro = true\n',
    "macros/src/lib.rs": """use proc_macro::{Span, TokenStream};
fn scale() -> usize { «1¦2¦3» }
#[proc_macro_derive(Size)]
pub fn size(item: TokenStream) -> TokenStream {
    let size = item.to_string().matches(«','¦':'»).count() * scale();
    format!("impl Pair {{ const SIZE: «usize¦u8» = {size}; }}").parse().unwrap()
}
#[proc_macro_attribute]
pub fn wrap(_: TokenStream, item: TokenStream) -> TokenStream { «item¦item¦{ drop(item); "fn wrapped() -> u8 { 9 }".parse().unwrap() }» }
#[proc_macro]
pub fn outside(_: TokenStream) -> TokenStream {
    let file = std::fs::read_to_string(std::env::var("CARGO_MANIFEST_DIR").unwrap() + "/macro.txt").unwrap();
    format!("({file:?}, {:?}, {})", std::env::var("BUILD_VARIABLE").unwrap(), «Span::call_site().line()¦Span::call_site().column()»).parse().unwrap()
}
""",
    "build.rs": """fn main() {
    let input = std::fs::read_to_string("script.txt").unwrap();
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", format!("fn made() -> u32 {{ {input} «+ 1¦* 2» }}")).unwrap();
    println!("cargo::rerun-if-changed=script.txt\\ncargo::rustc-check-cfg=cfg(chosen)");
    println!("cargo::rustc-env=WORD=«one¦two»");«¦ println!("cargo::rustc-cfg=chosen");»
}
""",
    "src/main.rs": """«¦// moved\n»include!(concat!(env!("OUT_DIR"), "/made.rs"));
#[derive(macros::Size)]
#[allow(dead_code)]
struct Pair { «left: u8¦left: u8, right: u8¦left: u8, #[cfg(chosen)] right: u8,» }
#[macros::wrap]
fn wrapped() -> u8 { «1¦2¦{ let idle = 3; 4 }¦1¦2¦!true» }
fn main() {
    «¦\n¦ »println!("{} {} {:?} {}", Pair::SIZE, wrapped(), macros::outside!(), made());
    println!("{} {} {}", env!("WORD"), cfg!(chosen), env!("CARGO_PKG_VERSION"));
}
""",
    "macro.txt": "«one¦two»",
    "script.txt": "«1¦2¦3¦4¦!+»",
    "BUILD_VARIABLE": "«a¦b»",
}

_MUTATION_POINT = re.compile("«(.*?)»", re.S)


class MutableProgram:
    def __init__(self, files):
        self.files = files
        self.choices = [
            point.split("¦") for name, text in files.items() for point in _MUTATION_POINT.findall(name + text)
        ]
        self.chosen = [choices[0] for choices in self.choices]

    def render_sources(self):
        chosen = iter(self.chosen)

        def substitute(text):
            return _MUTATION_POINT.sub(lambda _: next(chosen).removeprefix("!"), text)

        return {substitute(name): substitute(text) for name, text in self.files.items()}

    def mutate(self, rng):
        """Revert most erroneous alternatives, and mutate a few points."""
        for point, text in enumerate(self.chosen):
            if text.startswith("!") and rng.random() < 0.8:
                self.chosen[point] = self.choices[point][0]
        for point in rng.sample(range(len(self.choices)), rng.choice([1, 1, 2, 4])):
            self.chosen[point] = rng.choice(self.choices[point])
