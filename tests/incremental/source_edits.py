"""Random edits that apply to any Rust source. About half of them leave it valid."""

import re

_ITEM = r"(?m)^( *)(?:#\[.*\]\n\1)*(?:pub\S* )?(?:unsafe )?(?:fn|impl|struct|enum|trait)\b.*\{\n(?:\1 .*\n|\n)*\1\}\n"
_TOP_ITEM = r"^(?:#\[.*\]\n)*(?:pub |fn|impl|struct|enum|trait).*\{\n(?: .*\n|\n)*\}\n\n"
EDITS = [
    (r"(?<![\w.])(\d)\b", lambda match: str((int(match[1]) + 1) % 10)),
    (r" < ", " <= "),
    (r" == ", " != "),
    (r"\btrue\b", "false"),
    (r'([( ]")(\w)', r"\1x\2"),
    (r"(?m)^(?=\S)", "// moved\n\n"),
    (r"(?m)^ *#\[(inline|derive|cfg).*\]\n", ""),
    (r"(?m)^(?= *(pub )?fn )", "#[inline]\n"),
    (r"(?m)^(?= *(pub )?fn )", "#[track_caller]\n"),
    (r"(?m)^(?=(pub )?(struct|enum) )", "#[repr(C)]\n"),
    (r"(?m)^( +(?:pub )?\w+(?:: .*|\(.*\))?,\n)( +(?:pub )?\w+(?:: .*|\(.*\))?,\n)", r"\2\1"),
    (r"(?m)^( +[^\n{}]*;\n)( +[^\n{}]*;\n)", r"\2\1"),
    (r"(?m)^ *[^\n{}]*;\n", ""),
    (rf"(?m)({_TOP_ITEM})({_TOP_ITEM})", r"\2\1"),
    (_ITEM, ""),
    (_ITEM, r"\g<0>\g<0>"),
    (r"\bpub ", ""),
    (r"\bpub ", "pub(crate) "),
    (r"\b(u32|usize)\b", "u64"),
    (r"\bfn (\w+)", r"fn \1_renamed"),
    (r"(?m)^(?=impl)", "fn added() {}\n"),
    (r"(?m)^(?=impl)", "struct Vec;\n"),
    (r"(?m)^(?=impl)", "use core::fmt::*;\n"),
    (r"(?m)^impl[^\n]*\{\n", r"\g<0>    fn clone(&self) {}\n"),
    (r"(?m)^ +fn .*\{\n", r"\g<0>        let unused = 1;\n"),
    (r"\)", ""),
]


def edit_source(text, rng):
    """Return `text` with one edit outside its comments, or unchanged if the chosen edit has no match."""
    pattern, replacement = rng.choice(EDITS)
    matches = [
        match
        for match in re.finditer(pattern, text)
        if "//" not in text[text.rfind("\n", 0, match.start()) + 1 : match.start() + 2]
    ]
    if not matches:
        return text
    match = rng.choice(matches)
    new = replacement(match) if callable(replacement) else match.expand(replacement)
    return text[: match.start()] + new + text[match.end() :]
