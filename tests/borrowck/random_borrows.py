"""Generates well-typed functions, one per line, with random borrows and moves."""

import random

PRELUDE = """#![allow(warnings)]
struct Guard<'a>(&'a mut String); impl Drop for Guard<'_> { fn drop(&mut self) {} }
struct View<'a>(&'a String); fn take<T>(_: T) {} fn both<A, B>(_: A, _: B) {} fn keep<T: 'static>(_: T) {}
fn pick<'a>(a: &'a String, _: &String) -> &'a String { a } fn new() -> String { String::new() } fn flag() -> bool { true }
fn main() {}
"""
HEADER = (
    "<'a, 'b>(x: &'a String, y: &'b mut String, z: &'a mut (String, String)) -> &'a String {"
    " let mut early: Option<Guard> = None; let mut s = new(); let mut p = (new(), new()); let mut b = Box::new((new(), 0));"
    " let mut v = vec![new()]; let mut o = Some(new()); let mut a = [new(), new()]; let mut spare = new(); let u: String;"
    " let mut r = x; let mut m = &mut spare; let mut rs = vec![x]; let mut n = 0usize; let mut w = View(x);"
)
OWNED = ["s", "s", "s", "p.0", "p.1", "b.0"]
PLACES = [*OWNED, *OWNED, "v[0]", "a[0]", "a[n]", "(*m)", "(*y)", "z.0", "z.1", "(*r)", "u"]
SHARED = ["&{place}", "&{place}", "r", "x", "rs[0]", "w.0", "pick({shared}, {shared})", "o.as_ref().unwrap()", "&new()"]
VALUES = ["new()", "new()", "{owned}", "{place}.clone()", "std::mem::take(&mut {place})"]
STATEMENTS = [
    *["r = {shared};", "m = &mut {place};", "take(r);", "m.push('c');"] * 3,
    "take({value});",
    "{place} = {value};",
    "{place}.push('c');",
    "{place}.push_str({shared});",
    "v.push({value});",
    "rs.push({shared});",
    "take(&rs);",
    "w = View({shared});",
    "take(w.0);",
    "n += {place}.len();",
    "both({shared}, {value});",
    "both({value}, &mut {place});",
    "take(p);",
    "*b = (new(), 1);",
    "o = None;",
    "keep({shared});",
    "early = Some(Guard(&mut {place}));",
    "drop(early);",
    "let guard = Guard(&mut {place});",
    "let [first, _] = a;",
    'println!("{{}}", {place});',
    "if flag() {{ return {shared}; }}",
    "if flag() {{ {statement} }} else {{ {statement} }}",
    "while flag() {{ {statement} {statement} }}",
    "loop {{ {statement} if flag() {{ break; }} {statement} }}",
    "for item in &v {{ {statement} r = item; }}",
    "{{ let mut s = new(); {statement} {statement} }}",
    "match o {{ Some(inner) if flag() => take(inner), _ => {{ {statement} }} }}",
    "if let Some(inner) = &mut o {{ {statement} m = inner; }}",
    "{{ let mut call = || {{ {simple} }}; {statement} call(); }}",
    "{{ let mut call = move || {{ {simple} }}; {statement} }}",
    "{{ let mut call = |given: &String| {{ {simple} given.len() }}; call({shared}); }}",
    "{{ let future = async {{ {simple} }}; {statement} take(future); }}",
]
SIMPLE = [statement for statement in STATEMENTS if "{statement}" not in statement and "return" not in statement]


class _PlaceholderExpander(dict):
    def __init__(self, rng):
        self.rng = rng

    def __missing__(self, name):
        choices = {"owned": OWNED, "place": PLACES, "shared": SHARED, "value": VALUES, "statement": STATEMENTS}
        return self.rng.choice(choices.get(name, SIMPLE)).format_map(self)


def generate_program(seed, functions):
    expander = _PlaceholderExpander(random.Random(seed))
    bodies = [("{statement} " * expander.rng.randint(2, 5)).format_map(expander) for _ in range(functions)]
    return PRELUDE + "".join(f"fn f{index}{HEADER} {body}x }}\n" for index, body in enumerate(bodies))
