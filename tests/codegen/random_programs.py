"""Seeded, well-typed Rust programs whose output is fully specified: `python random_programs.py SEED` prints one.

They do arithmetic of every width, casts, matches, loops, moves and drops, and calls with many arguments. Every value
goes into a running hash. A failed check unwinds to `main`, which prints its location and continues.
"""

import random
import sys
from dataclasses import dataclass, field

INTEGERS = [sign + width for sign in "iu" for width in ("8", "16", "32", "64", "128", "size")]
FLOATS = ["f32", "f64"]
SCALARS = [*INTEGERS, *FLOATS, "bool"]

PRELUDE = """#![allow(warnings, arithmetic_overflow, unconditional_panic)]
static mut HASH: u64 = 0;
fn feed(word: u64) { unsafe { HASH = (HASH ^ word).wrapping_mul(0x100000001b3).rotate_left(23); } }
trait Mix { fn mix(&self); }
macro_rules! integers { ($($t:ty)*) => { $(impl Mix for $t {
    fn mix(&self) { feed(*self as u64); feed((*self as u128 >> 64) as u64) }
})* } }
integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize bool);
impl Mix for f32 { fn mix(&self) { feed(if *self != *self { 1 } else { self.to_bits() as u64 }) } }
impl Mix for f64 { fn mix(&self) { feed(if *self != *self { 1 } else { self.to_bits() }) } }
impl<T: Mix> Mix for Box<T> { fn mix(&self) { (**self).mix() } }
impl<T: Mix> Mix for Option<T> { fn mix(&self) { match self { Some(x) => x.mix(), None => feed(2) } } }
impl<A: Mix, B: Mix> Mix for (A, B) { fn mix(&self) { self.0.mix(); self.1.mix() } }
impl<T: Mix, const N: usize> Mix for [T; N] { fn mix(&self) { for x in self { x.mix() } } }
struct DropLogger(u32);
impl Mix for DropLogger { fn mix(&self) { feed(self.0 as u64) } }
impl Drop for DropLogger { fn drop(&mut self) { feed(!(self.0 as u64)) } }
fn id<T>(x: T) -> T { x }
fn each<T>(items: [T; 2], visit: &mut impl FnMut(T)) { for item in items { visit(item) } }
fn each_dynamic<T>(items: [T; 2], mut visit: &mut dyn FnMut(T)) { each(items, &mut visit) }
fn report(name: &str, run: fn()) {
    let failed = std::panic::catch_unwind(run).is_err();
    println!("{name} {failed} {}", unsafe { HASH });
}
"""


@dataclass(frozen=True)
class Type:
    name: str
    kind: str = "scalar"  # or drop_logger, box, option, tuple, array, struct, enum
    parts: tuple = ()  # field types; for an enum, one tuple of them per variant
    is_copy: bool = True


@dataclass
class Scope:
    variables: list = field(default_factory=list)  # (name, type)
    movable_from: int = 0  # a variable declared outside a loop cannot be moved inside it


def get_bit_width(name):
    return 64 if name.endswith("size") else int(name[1:])


class ProgramGenerator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.types = [Type(name) for name in SCALARS]
        self.compound = [Type("DropLogger", "drop_logger", is_copy=False)]
        self.functions = []
        self.items = []
        self.name_count = 0
        self.moved = set()

    def generate_source(self, functions):
        for index in range(10):
            self.compound.append(self.new_type(index))
        runs = []
        for index in range(functions):
            self.generate_function(f"f{index}")
            for _ in range(2):
                runs.append(f'    report("f{index}", || {self.generate_call(self.functions[-1], Scope(), 1)}.mix());')
        hook = """    std::panic::set_hook(Box::new(|info| {
        println!("line {}: {}", info.location().unwrap().line(), info.payload_as_str().unwrap())
    }));"""
        return "\n".join([PRELUDE, *self.items, "fn main() {", hook, *runs, "}\n"])

    def draw_bool(self, probability):
        return self.rng.random() < probability

    def choose(self, *choices):
        return self.rng.choice(choices)

    def new_name(self):
        self.name_count += 1
        return f"v{self.name_count}"

    def choose_type(self):
        return self.rng.choice(self.compound if self.draw_bool(0.35) else self.types)

    def new_type(self, index):
        kind = self.choose("box", "option", "option", "tuple", "tuple", "array", "struct", "struct", "enum", "enum")
        first, second = self.choose_type(), self.choose_type()
        if kind == "box":
            return Type(f"Box<{first.name}>", kind, (first,), False)
        if kind == "option":
            return Type(f"Option<{first.name}>", kind, (first,), first.is_copy)
        if kind == "tuple":
            return Type(f"({first.name}, {second.name})", kind, (first, second), first.is_copy and second.is_copy)
        if kind == "array":
            length = self.choose(1, 2, 3, 5)
            return Type(f"[{first.name}; {length}]", kind, (first,) * length, first.is_copy)
        name = f"T{index}"
        count = 1 if kind == "struct" else self.rng.randint(1, 6)
        variants = tuple(tuple(self.choose_type() for _ in range(self.choose(0, 1, 1, 2, 4))) for _ in range(count))
        is_copy = all(part.is_copy for parts in variants for part in parts)
        head = "#[derive(Clone, Copy)] " * is_copy + "#[repr(C)] " * self.draw_bool(0.2)
        lists = ["(" + ", ".join(part.name for part in parts) + ")" for parts in variants]
        arms = []
        for number, parts in enumerate(variants):
            names = [f"x{position}" for position in range(len(parts))]
            path = name if kind == "struct" else f"{name}::V{number}"
            arms.append(f"{path}({', '.join(names)}) => {{ feed({number}); {' '.join(x + '.mix();' for x in names)} }}")
        if kind == "struct":
            self.items.append(f"{head}struct {name}{lists[0]};")
        else:
            self.items.append(f"{head}enum {name} {{ {', '.join(f'V{n}{text}' for n, text in enumerate(lists))} }}")
        self.items.append(f"impl Mix for {name} {{ fn mix(&self) {{ match self {{ {' '.join(arms)} }} }} }}")
        return Type(name, kind, variants[0] if kind == "struct" else variants, is_copy)

    def generate_function(self, name):
        params = [(self.new_name(), self.choose_type()) for _ in range(self.choose(0, 1, 2, 3, 6, 12))]
        result = self.choose_type()
        scope = Scope(list(params))
        body = self.generate_statements(scope, self.rng.randint(4, 10), 2)
        tail = self.generate_expression(result, scope, 2)
        abi = 'extern "C-unwind" ' * self.draw_bool(0.2)
        signature = ", ".join(f"mut {param}: {ty.name}" for param, ty in params)
        self.items.append(f"{abi}fn {name}({signature}) -> {result.name} {{\n{body}\n{tail}\n}}")
        self.functions.append((name, [ty for _, ty in params], result))

    # Statements

    def generate_statements(self, scope, count, depth):
        lines = [self.generate_statement(scope, depth) for _ in range(count)]
        return "\n".join(
            lines + [f"{name}.mix();" for name, _ in self.list_live_variables(scope) if self.draw_bool(0.5)]
        )

    def generate_block(self, scope, depth, bound=(), is_loop=False):
        inner = Scope([*scope.variables, *bound], len(scope.variables) if is_loop else scope.movable_from)
        return "{\n" + self.generate_statements(inner, self.rng.randint(1, 3), depth - 1) + "\n}"

    def list_live_variables(self, scope):
        return [(name, ty) for name, ty in scope.variables if name not in self.moved]

    def generate_statement(self, scope, depth):
        kind = self.choose(
            "let", "let", "let", "assign", "assign", "borrow", "if", "loop", "match", "escape", "closure", "slice"
        )
        places = self.list_places(scope)
        if kind == "assign" and places:
            place, ty = self.rng.choice(places)
            operator = self.choose("", "", "^", "|", "+") if ty.name in INTEGERS else ""
            return (
                f"{place} {operator}= {self.generate_expression(ty, Scope(scope.variables, len(scope.variables)), 2)};"
            )
        if kind == "borrow" and places:
            place, ty = self.rng.choice(places)
            value = self.generate_expression(ty, Scope(scope.variables, len(scope.variables)), 1)
            return f"{{ let new = {value}; std::mem::replace(&mut {place}, new).mix(); }}"
        if kind == "if" and depth > 0:
            test = self.generate_expression(Type("bool"), scope, 2)
            return f"if ({test}) {self.generate_block(scope, depth)} else {self.generate_block(scope, depth)}"
        if kind == "loop" and depth > 0:
            counter, ty = self.new_name(), Type(self.rng.choice(INTEGERS))
            span = f"{self.choose(0, 1)}{ty.name}{self.choose('..', '..=')}{self.choose(0, 2, 5)}"
            return f"for mut {counter} in ({span}){self.choose('', '.rev()')} {self.generate_block(scope, depth, [(counter, ty)], True)}"
        if kind == "escape" and depth > 0:
            label, test = "'" + self.new_name(), self.generate_expression(Type("bool"), scope, 1)
            inner = Scope(list(scope.variables), scope.movable_from)
            before, after = self.generate_statements(inner, 2, 0), self.generate_statements(inner, 1, depth - 1)
            return f"if let again = ({test}) {{ {label}: {{\n{before}\nif again {{ break {label} }}\n{after}\n}} }}"
        if kind == "closure" and depth > 0:
            name, ty = self.new_name(), self.choose_type()
            argument = self.generate_expression(ty, Scope(), 1)
            body = self.generate_block(scope, depth, [(name, ty)], True)
            caller = self.choose("each", "each_dynamic")
            return f"{caller}([{argument}, {argument}], &mut |mut {name}: {ty.name}| {body});"
        if kind == "slice":
            ty = self.choose_type()
            items = ", ".join(self.generate_expression(ty, scope, 1) for _ in range(3))
            chain = self.choose(
                "rev()", "skip(1)", "enumerate()", "zip(3u8..)", "step_by(2)", "map(Box::new)", "peekable()"
            )
            return f"for x in {self.choose('', 'vec!')}[{items}].into_iter().{chain}.take({self.choose(1, 5)}) {{ x.mix() }}"
        if kind == "match" and depth > 0:
            return self.generate_match(scope, depth)
        name, ty = self.new_name(), self.choose_type()
        line = f"let mut {name}: {ty.name} = {self.generate_expression(ty, scope, 3)};"
        scope.variables.append((name, ty))
        return line

    def generate_match(self, scope, depth):
        enums = [ty for ty in self.compound if ty.kind in ("enum", "option")]
        ty = self.rng.choice(enums) if enums and self.draw_bool(0.6) else Type(self.rng.choice(INTEGERS))
        scrutinee = self.generate_expression(ty, scope, 2)
        if ty.kind == "scalar":
            low = -8 if ty.name[0] == "i" else 0
            keys = self.rng.sample(range(low, self.choose(9, 100)), self.choose(1, 3, 8))
            arms = [f"{key} => feed({abs(key)})," for key in keys] + [
                f"101..=120 => {self.generate_block(scope, depth)}"
            ]
            return f"match ({scrutinee}) {self.choose('', '% 12')} {{ {' '.join(arms)} _ => feed(7) }}"
        variants = (
            [("Some", ty.parts)] if ty.kind == "option" else [(f"{ty.name}::V{n}", p) for n, p in enumerate(ty.parts)]
        )
        arms = []
        for path, parts in self.rng.sample(variants, min(len(variants), self.choose(1, 3))):
            bound = [(self.new_name() if self.draw_bool(0.7) else "_", part) for part in parts]
            pattern = ", ".join(name if name == "_" else "mut " + name for name, _ in bound)
            arms.append(
                f"{path}({pattern}) => {self.generate_block(scope, depth, [pair for pair in bound if pair[0] != '_'])}"
            )
        return f"match id::<{ty.name}>({scrutinee}) {{ {' '.join(arms)} _ => feed(9) }}"

    def list_places(self, scope):
        places = self.list_live_variables(scope)
        for place, ty in places:
            if ty.kind == "box":
                places.append((f"(*{place})", ty.parts[0]))
            elif ty.kind in ("tuple", "struct"):
                places += [(f"{place}.{index}", part) for index, part in enumerate(ty.parts)]
            elif ty.kind == "array":
                places.append(
                    (f"{place}[id({self.rng.randrange(len(ty.parts) + self.draw_bool(0.01))}usize)]", ty.parts[0])
                )
        return places

    # Expressions

    def generate_call(self, function, scope, depth):
        name, params, _ = function
        return f"{name}({', '.join(self.generate_expression(ty, scope, depth) for ty in params)})"

    def generate_expression(self, ty, scope, depth):
        if self.draw_bool(0.3 if depth > 0 else 0.75):
            if ty.is_copy:
                places = [place for place, other in self.list_places(scope) if other == ty]
            else:
                places = [
                    name
                    for name, other in scope.variables[scope.movable_from :]
                    if other == ty and name not in self.moved
                ]
            if places:
                place = self.rng.choice(places)
                if not ty.is_copy:
                    self.moved.add(place)
                return place
        callees = [function for function in self.functions[:6] if function[2] == ty]
        if depth > 0 and callees and self.draw_bool(0.15):
            return self.generate_call(self.rng.choice(callees), scope, 0)
        if depth > 0 and self.draw_bool(0.08):
            test = self.generate_expression(Type("bool"), scope, depth - 1)
            return f"(if ({test}) {{ {self.generate_expression(ty, scope, depth - 1)} }} else {{ {self.generate_expression(ty, scope, depth - 1)} }})"
        if ty.kind != "scalar":
            return self.generate_aggregate(ty, scope, depth - 1)
        return self.generate_operation(ty, scope, depth - 1) if depth > 0 else self.generate_literal(ty.name)

    def generate_aggregate(self, ty, scope, depth):
        def generate_fields(parts):
            return ", ".join(self.generate_expression(part, scope, depth) for part in parts)

        if ty.kind == "drop_logger":
            return f"DropLogger({self.rng.randrange(1000)})"
        if ty.kind == "enum":
            index = self.rng.randrange(len(ty.parts))
            return f"{ty.name}::V{index}({generate_fields(ty.parts[index])})"
        if ty.kind == "option" and self.draw_bool(0.3):
            return f"None::<{ty.parts[0].name}>"
        if ty.kind == "array":
            return (
                f"[{generate_fields(ty.parts[:1])}; {len(ty.parts)}]"
                if ty.is_copy and self.draw_bool(0.3)
                else f"[{generate_fields(ty.parts)}]"
            )
        head = {"box": "Box::new", "option": "Some", "tuple": "", "struct": ty.name}[ty.kind]
        return f"{head}({generate_fields(ty.parts)})"

    def generate_literal(self, name):
        if name == "bool":
            text = self.choose("true", "false")
        elif name in FLOATS:
            special = f"{name}::{self.choose('NAN', 'INFINITY', 'NEG_INFINITY', 'MAX', 'MIN_POSITIVE')}"
            size = self.rng.uniform(-1, 1) * 2.0 ** self.choose(0, 3, 8, 16, 32, 63, 64, 65, 100, 127)
            text = special if self.draw_bool(0.1) else f"({size!r}{name})"
        else:
            bits = get_bit_width(name)
            minimum = -(1 << bits - 1) if name[0] == "i" else 0
            random_bits = self.rng.getrandbits(self.rng.randint(1, bits))
            value = self.choose(
                random_bits,
                random_bits,
                -random_bits,
                self.rng.randint(0, 12),
                1 << self.rng.randrange(bits),
                minimum,
                minimum - 1,
            )
            text = f"({(value - minimum) % (1 << bits) + minimum}{name})"
        return f"id({text})" if self.draw_bool(0.5) else text

    def generate_operation(self, ty, scope, depth):
        def generate_operand(name=ty.name):
            return self.generate_expression(Type(name), scope, depth)

        name = ty.name
        if name == "bool":
            other = self.rng.choice(SCALARS)
            if self.draw_bool(0.7):
                return f"({generate_operand(other)} {self.choose('==', '!=', '<', '<=', '>', '>=')} {generate_operand(other)})"
            return (
                f"({self.choose('', '!')}{generate_operand()} {self.choose('&&', '||', '^', '&')} {generate_operand()})"
            )
        if self.draw_bool(0.25):
            return (
                f"({generate_operand(self.rng.choice(SCALARS if name in INTEGERS else INTEGERS + FLOATS))} as {name})"
            )
        if name in FLOATS:
            return f"({self.choose('', '-')}{generate_operand()} {self.rng.choice('+-*/%')} {generate_operand()}){self.choose('', '', '.abs()', '.sqrt()')}"
        kind = self.choose("bits", "wrapping", "wrapping", "divide", "shift", "method", "count", "flagged", "checked")
        if kind == "bits":
            return f"({self.choose('', '!')}{generate_operand()} {self.rng.choice('&|^')} {generate_operand()})"
        if kind == "wrapping":
            return f"{generate_operand()}.{self.choose('wrapping', 'wrapping', 'saturating')}_{self.choose('add', 'sub', 'mul')}({generate_operand()})"
        if kind == "divide":
            return f"({generate_operand()} {self.rng.choice('/%')} {self.generate_literal(name) if self.draw_bool(0.6) else f'({generate_operand()} | 1)'})"
        if kind == "shift":
            other = self.rng.choice(INTEGERS)
            amount = (
                self.rng.randrange(get_bit_width(name))
                if self.draw_bool(0.5)
                else f"({generate_operand(other)} & {get_bit_width(name) - 1})"
            )
            return f"({generate_operand()} {self.choose('<<', '>>')} {amount})"
        if kind == "method":
            return f"{generate_operand()}.{self.choose('rotate_left', 'rotate_right', 'wrapping_shl', 'wrapping_shr')}({generate_operand('u32')})"
        if kind == "count":
            method = self.choose("count_ones", "leading_zeros", "trailing_zeros", "swap_bytes", "wrapping_neg")
            return f"({generate_operand()}.{method}() as {name})"
        if kind == "flagged":
            return f"{generate_operand()}.checked_{self.choose('add', 'sub', 'mul', 'div', 'rem')}({generate_operand()}).unwrap_or(3)"
        if self.draw_bool(0.15):
            return f"({generate_operand()} {self.choose('+', '-', '*', '<<')} {generate_operand()})"
        return f"(({generate_operand()} >> 4 | 4) {self.rng.choice('+-*')} ({generate_operand()} & 3))"


def generate_program(seed, functions=12):
    return ProgramGenerator(seed).generate_source(functions)


if __name__ == "__main__":
    print(generate_program(int(sys.argv[1])))
