"""Fuzzes the front end with atheris: `python tools/fuzz.py lexer|parser|macros CORPUS -max_total_time=600`.

Any input may be rejected, and none may raise an exception. `parser` and `macros` compile each input as the next edit of
one crate, so they exercise incremental updates too. Run it from an uncompiled checkout, with atheris installed.
"""

import os
import random
import re
import sys
import tempfile
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
MODULES = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in ROOT.glob("rbuild/**/*.py")]
# `include` takes only top-level packages, and instrumenting is slow.
UNINSTRUMENTED_MODULES = [name for name in MODULES if ".syntax." not in name and ".expand." not in name]

with atheris.instrument_imports(include=["rbuild"], exclude=UNINSTRUMENTED_MODULES):
    from rbuild.compiler.driver.traced_task import TracedTask
    from rbuild.compiler.model.crate import CrateSpec, FileLoader, declare_crate
    from rbuild.compiler.model.defs import CONST, ENUM, FN, IMPL, STATIC, STRUCT, TRAIT
    from rbuild.compiler.model.diagnostic import UnsupportedError
    from rbuild.compiler.resolve import api
    from rbuild.compiler.resolve.incremental.update import update_crate
    from rbuild.compiler.syntax.source import ParsedFile
    from rbuild.engine.cache.files import FileCache
    from rbuild.engine.native.metadata import load_sysroot
    from rbuild.store.local import Store

TOKEN = re.compile(r'\w+|"[^"\n]*"|[-=]>|::|\.\.=?|\S')
DICTIONARY = """as async await box break const continue crate dyn else enum extern fn for if impl in let loop macro_rules
    match mod move mut pub raw ref return self Self static struct super trait type union unsafe use where while _ 'a 'static
    x y 0 1u8 1.0 1e 0x 'c' b"" c"" r#x "{}" "{0:1$.*}" "{x:?}" # ! $ $x $crate $( )* )+ )? ),* ( ) [ ] { } < > , ; : :: = =>
    -> . .. ..= ... & && | || * + - ? @ >> <<= #[derive(Debug,Clone,PartialOrd,Default,Hash)] #[cfg(all())]
    #[cfg_attr(all(),inline)] concat! stringify! format_args! env! include! line! cfg! m! :expr :ty :pat :tt :ident :item
    :block :stmt :path :meta :vis :lifetime :literal""".split()
MACRO_SEEDS = [
    "macro_rules! m { ($($x:expr),* ; $y:ident) => { $(let $y = $x;)* }; () => { m!(1, 2; z) } } fn f() { m!(); }",
    "macro_rules! m { ($v:vis $n:ident { $($f:ident : $t:ty),* $(,)? }) => { #[derive(Debug)] $v struct $n { $($f: $t),* } } }"
    " m!(pub A { a: u8, b: Vec<u8>, });",
    "macro_rules! m { ($($($x:tt)+)? , $p:pat) => { macro_rules! n { ($p2:pat) => { $p | $p2 } } } } m!(, 1); fn f() { let n!(2); }",
    'fn f(x: u8) { println!(concat!("{}", "{x:>1$}"), stringify!(a + b), 3); assert_eq!(vec![x; 2], [1], "{:?}", line!()); }',
    "#[derive(Clone, Default, PartialEq, Hash)] enum E<'a, T: Copy = u8> where T: 'a { #[default] A, B(&'a T), C { x: [u8; 2] } }",
]


class InMemoryLoader(FileLoader):
    text = b""

    def read_file(self, path):
        return self.text if path == "/fuzz/lib.rs" else None


class ParseItem(TracedTask):
    def __init__(self, item):
        super().__init__()
        self.item = item

    def describe_subject(self):
        return self.item.path

    def get_span(self):
        return api.get_item_span(self.item)

    def execute(self):
        if self.item.kind in (FN, CONST, STATIC, STRUCT, ENUM, TRAIT, IMPL):
            api.get_signature(self.item)
        if self.item.kind in (FN, CONST, STATIC) and api.has_body(self.item):
            api.resolve_body(self.item)


LOADER = InMemoryLoader()


def fuzz_lexer(data):
    ParsedFile("fuzz", "lib.rs", data, (2015, 2021, 2024)[len(data) % 3], False)


def fuzz_resolver(data):
    LOADER.text = data
    crate = declare_crate(CrateSpec("fuzz_0", "fuzz", "/fuzz", "lib.rs"))
    try:
        update_crate(crate, LOADER)
    except UnsupportedError:
        return
    for item in api.get_crate_items(crate):
        ParseItem(item).run()


def mutate_tokens(data, max_size, seed):
    """Mutate `data` by tokens and keep delimiters balanced, since byte mutations rarely pass the lexer."""
    rng, tokens = random.Random(seed), TOKEN.findall(data.decode(errors="ignore"))
    for _ in range(rng.randint(1, 3)):
        index, start = rng.randint(0, len(tokens)), rng.randint(0, len(tokens))
        replacement = rng.choice(
            [[], [rng.choice(DICTIONARY)], [rng.choice(DICTIONARY)], tokens[start : start + rng.randint(1, 8)]]
        )
        tokens[index : index + rng.choice([0, 1, 1, 3])] = TOKEN.findall(" ".join(replacement))
    paired, closing_delimiters = [], []
    for token in tokens:
        if token in ("(", "[", "{"):
            closing_delimiters.append(")]}"["([{".index(token)])
        paired += [token] if token not in (")", "]", "}") else [closing_delimiters.pop()] if closing_delimiters else []
    return " ".join(paired + closing_delimiters[::-1]).replace("' ", "'").replace("r # ", "r#").encode()[:max_size]


def seed_corpus(target, corpus):
    programs = sorted(ROOT.glob("tests/fixtures/*/*.rs"))
    items = (item for path in programs for item in re.sub(r"//.*", "", path.read_text()).split("\n\n"))
    balanced_items = [item for item in items if 40 < len(item) < 500 and item.count("{") == item.count("}")]
    corpus.mkdir(exist_ok=True)
    for index, text in enumerate(MACRO_SEEDS + ([] if target == "macros" else balanced_items[:400])):
        (corpus / f"seed-{index}").write_text(text)


def main():
    target, corpus = sys.argv[1], Path(sys.argv[2])
    seed_corpus(target, corpus)
    sys.setrecursionlimit(20_000)
    if target != "lexer":
        load_sysroot(Store(os.environ.get("RBUILD_CACHE_DIR") or tempfile.mkdtemp()), FileCache())
    options = {} if target == "lexer" else {"custom_mutator": mutate_tokens}
    atheris.Setup(
        [sys.argv[0], "-max_len=700", "-timeout=30", *sys.argv[2:]],
        fuzz_lexer if target == "lexer" else fuzz_resolver,
        **options,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
