"""Reads the signatures and target features of the stable intrinsics from the toolchain's rendered API documentation."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_NAME = re.compile(r"_?(?:mm\d*_)?(?:(mask[z23]?|mmask)_)?(\w+)")


@dataclass(frozen=True)
class Parameter:
    name: str
    type_name: str


@dataclass(frozen=True)
class Signature:
    name: str
    features: list[str]
    is_unsafe: bool
    constants: list[Parameter]
    parameters: list[Parameter]
    result: str  # empty for `()`
    masking: str  # such as "maskz"; empty without a write mask
    stem: str  # the name without its width, its masking and `_round`

    def format_header(self) -> str:
        attributes = f'#[inline] #[target_feature(enable = "{",".join(self.features)}")]'
        generics = ", ".join(f"const {constant.name}: {constant.type_name}" for constant in self.constants)
        if generics:
            attributes += f" #[const_arguments_last({', '.join(constant.name for constant in self.constants)})]"
        parameters = ", ".join(f"{parameter.name}: {parameter.type_name}" for parameter in self.parameters)
        name = f"{self.name}<{generics}>" if generics else self.name
        result = f" -> {self.result}" if self.result else ""
        return f"{attributes} pub {'unsafe ' * self.is_unsafe}fn {name}({parameters}){result}"


def read_signatures(directory: Path) -> Iterator[Signature]:
    """Yield the stable functions that are documented in `directory`, sorted by name."""
    for page in sorted(directory.glob("fn.*.html")):
        head = page.read_text().split('class="toggle top-doc"')[0]
        if "stab unstable" not in head:
            markup = head.partition('item-decl"><code>')[2].partition("</code>")[0]
            declaration = " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())
            features = re.findall(r"<code>(.*?)</code>", head.partition("stab portability")[2])
            yield _parse_declaration(declaration, features)


def _parse_declaration(declaration: str, features: list[str]) -> Signature:
    name = declaration.partition("fn ")[2].partition("(")[0].partition("<")[0]
    parts = _NAME.fullmatch(name)
    assert parts is not None, declaration
    entries = re.findall(r"(const )?(\w+): ([^,)>]+)", declaration)
    return Signature(
        name=name,
        features=features,
        is_unsafe="unsafe fn" in declaration,
        constants=[Parameter(entry, type_name) for keyword, entry, type_name in entries if keyword],
        parameters=[Parameter(entry, type_name) for keyword, entry, type_name in entries if not keyword],
        result=declaration.partition(" -> ")[2],
        masking=parts[1] or "",
        stem=re.sub(r"(?<=_)round_|_round(?!scale)", "", parts[2]),
    )
