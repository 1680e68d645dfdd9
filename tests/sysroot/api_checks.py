"""Turn the toolchain's API documentation into Rust that only compiles if the library has that API.

Each stable item becomes one line. A function's line calls it with the documented parameter types and returns the
documented result; an impl's line assumes the documented bounds and requires the impl.
"""

import html
import os
import re
import subprocess
from pathlib import Path

CRATES = ("core", "alloc", "std", "proc_macro")
OTHER_TARGETS = re.compile(
    r"^\w+/(arch/(?!x86_64/)\w+/|simd|core_arch|core_simd|intrinsics/\w+/|os/(?!unix|fd|raw|linux))|f16\b|f128|keyword|!"
)
SECTION = re.compile(
    r'<section id="[^"]*" class="(impl|method|associatedconstant|associatedtype)">(.*?)<h\d class="code-header">'
    r"(.*?)</h\d>(.*?)</section>(?=(.{0,60}))",
    re.S,
)
NAMED_KINDS = "struct enum union trait type constant static fn macro derive attr index".split()


def find_documentation():
    sysroot = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True).stdout
    return Path(sysroot.strip()) / "share/doc/rust/html"


def list_stable_pages(docs):
    """Yield the path and the text of each page that documents a stable item of this target."""
    for crate in CRATES:
        for page in sorted((docs / crate).rglob("*.html")):
            if not OTHER_TARGETS.search(page.relative_to(docs).as_posix()):
                text = page.read_text().split('id="blanket-implementations"')[0]
                if "stab unstable" not in text.split('class="toggle top-doc"')[0] and "refresh" not in text[:300]:
                    yield page, re.sub(r'id="deref-methods.*?(?=id="trait-implementations")', "", text, flags=re.S)


def generate_imports(docs, page, text):
    """Yield an import of the item that `page` documents, and of each of its variants."""
    if page.name.split(".")[0] in NAMED_KINDS:
        path = get_item_path(docs, page)
        yield f"use {path} as _;"
        for variant in re.findall(r'<section id="variant\.(\w+)" class="variant"', text):
            yield f"use {path}::{variant} as _;"


def generate_signature_checks(docs, page, text):
    """Yield a check of each function, member and impl on `page`. `std` reexports all of `core` but `arch`, and `alloc`."""
    if page.relative_to(docs).parts[0] in ("core", "alloc") and page.parent.name != "x86_64":
        return
    kind, path = page.name.split(".")[0], get_item_path(docs, page)
    markup = re.search(r'item-decl"><code>(.*?)</code>', text, re.S)
    declaration = extract_rust_text(docs, page, markup[1]) if markup else ""
    generics, owner, bounds, prefix = [], "", "", ""
    if kind == "fn":
        yield generate_call_check([], "", "", path, declaration)
    elif kind == "constant":
        yield f"const _: {declaration.partition(': ')[2].partition(' = ')[0].rstrip(';')} = {path};"
    elif kind in ("struct", "trait"):
        generics = [entry.partition(" = ")[0] for entry in take_generics(re.split(rf"{kind} \w+", declaration)[1])[0]]
        instance = f"{path}<{', '.join(entry.removeprefix('const ').split(':')[0] for entry in generics)}>"
        for field in re.findall(r'id="structfield\.(\w+)"', text):
            yield f"const _: () = {{ fn have<{format_parameters(generics)}>(it: {instance}) {{ it.{field}; }} }};"
        if kind == "trait":
            generics, owner, prefix = [*generics, f"This: {instance}"], "This", f"<This as {instance}>"
    for section, badge, header, _, after in SECTION.findall(text):
        header = extract_rust_text(docs, page, header)
        if section == "impl":
            generics, rest = take_generics(header.removeprefix("impl"))
            owner, _, bounds = rest.partition(" where ")
            prefix = f"<{owner}>"
            if " for " in owner and not owner.startswith("!") and ("since" in badge or "src" not in badge):
                yield generate_impl_check(generics, *owner.split(" for ", 1), bounds)
        elif owner and " for " not in owner and "stab unstable" not in after and "since" in badge:
            keyword, name = re.search(r"(fn|type|const(?= \w+:)) (\w+)", header).groups()
            if keyword == "fn":
                yield generate_call_check(generics, owner, bounds, f"{prefix}::{name}", header)
            else:
                statement = f"let _{':' if keyword == 'type' else ' ='} {prefix}::{name};"
                yield f"const _: () = {{ fn have<{format_parameters(generics)}>() where {bounds} {{ {statement} }} }};"


def get_item_path(docs, page):
    name = ["r#try" if part == "try" else part for part in page.name.split(".")[1:-1]]
    return "::".join([*page.relative_to(docs).parent.parts, *name]).replace("::x86::", "::x86_64::")


def extract_rust_text(docs, page, markup):
    def qualify_link(link):
        target = Path(os.path.normpath(page.parent / link[1]))
        is_item = "#" not in link[1] and "primitive." not in link[1] and target.is_relative_to(docs)
        return get_item_path(docs, target) if is_item else link[2]

    markup = re.sub(r"\b([a-z]\w*::)+(?=<a )", "", markup)  # rustdoc qualifies some names itself
    markup = re.sub(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', qualify_link, markup.replace('<div class="where">', " "))
    text = " ".join(html.unescape(re.sub(r"<[^>]+>|ⓘ", "", markup)).split())
    if "Allocator" in text or re.search(r"(Box|Rc|Arc|Weak|vec::\w+|collections::[\w:]+)<[^>]*, A>", text):
        text = re.sub(r"(?<= )A\d?: [^,>]*,?|, A\d?\b(?!:)|(?<=<)A(?=>)", "", text)
    return text.strip().removesuffix(" where")


def split_at_commas(text):
    """Split `text` at the commas outside brackets."""
    parts, depth = [""], 0
    for char in text.replace("->", "→"):
        depth += (char in "<([") - (char in ">)]")
        if char == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += char
    return [part.strip().replace("→", "->") for part in parts if part.strip()]


def take_group(text):
    """Return the contents of the leading brackets, and the remaining text."""
    depth = 0
    for index, char in enumerate(text.replace("->", "--")):
        depth += (char in "<([") - (char in ">)]")
        if depth == 0:
            return split_at_commas(text[1:index]), text[index + 1 :].strip()
    raise ValueError(text)


def take_generics(text):
    return take_group(text) if text.startswith("<") else ([], text.strip())


def format_parameters(generics):
    return ", ".join(sorted(generics, key=lambda entry: not entry.startswith("'")))


def format_arguments(generics):
    return ", ".join(entry.removeprefix("const ").split(":")[0] for entry in generics if not entry.startswith("'"))


def generate_impl_check(generics, trait, owner, bounds):
    head = format_parameters(["'any", *generics])
    trait, owner = (re.sub(r"&(?!')", "&'any ", entry) for entry in (trait, owner))
    requirement = f"fn need<{head}>(_: &'any {owner}) where {owner}: {trait}, {bounds} {{}}"
    assumption = f"fn have<{head}>(it: &'any {owner}) where {bounds} {{ need::<{format_arguments(generics)}>(it) }}"
    return f"const _: () = {{ {requirement} {assumption} }};".replace("'_", "'any").replace("Self", owner)


def generate_call_check(generics, owner, bounds, path, header):
    own_generics, rest = take_generics(re.split(r"fn \w+", header, maxsplit=1)[1])
    parameters, rest = take_group(rest)
    own_generics += [entry for entry in parameters if entry.startswith("const ")]  # as `core::arch` documents them
    parameters = [entry for entry in parameters if not entry.startswith("const ")]
    result, _, own_bounds = f" {rest}".partition(" where ")
    types = [entry.split(": ", 1)[1] if ": " in entry else entry.replace("self", "Self") for entry in parameters]
    head = format_parameters(["'any", *generics, *own_generics])
    typed = ", ".join(f"p{index}: {entry}" for index, entry in enumerate(types))
    call = f"{path}::<{format_arguments(own_generics)}>({', '.join(f'p{index}' for index in range(len(types)))})"
    call = f"unsafe {{ {call} }}" if "unsafe fn" in header or "::arch::" in path else call
    where = ", ".join(split_at_commas(bounds) + split_at_commas(own_bounds))
    line = (
        f"{'const ' * ('const ' in header.split('fn ')[0])}fn have<{head}>({typed}){result} where {where} {{ {call} }}"
    )
    return f"const _: () = {{ {line} }};".replace("Self", owner.replace("'_", "'any"))
