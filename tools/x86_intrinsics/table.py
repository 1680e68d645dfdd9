"""Looks an intrinsic up in `instructions.txt`, and evaluates the fields that depend only on its name."""

import re
from functools import cache
from pathlib import Path

from tools.x86_intrinsics.signatures import Signature

_ELEMENT_LETTERS = {"8": "b", "16": "w", "32": "d", "64": "q", "ph": "w"}
_CONVERSION_NAMES = {"epi16": "w", "epu16": "uw", "epi32": "dq", "epu32": "udq", "epi64": "qq", "epu64": "uqq"} | {
    f"{prefix}{bits}": name for prefix, name in (("i", "si"), ("si", "si"), ("u", "usi")) for bits in (32, 64)
}
_INTEGER_PREDICATES = {"eq": 0, "lt": 1, "le": 2, "neq": 4, "ge": 5, "gt": 6}
_FLOAT_PREDICATES = (
    {"eq": 0, "lt": 1, "le": 2, "unord": 3, "neq": 4, "nlt": 5, "nle": 6, "ord": 7}
    | {"comieq": 16, "comilt": 1, "comile": 2, "comineq": 20, "comige": 13, "comigt": 14}
    | {"ucomieq": 0, "ucomilt": 17, "ucomile": 18, "ucomineq": 4, "ucomige": 29, "ucomigt": 30}
)


class NamePart:
    """A part of an intrinsic's name. A format specifier translates it to a part of an instruction."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __format__(self, specifier: str) -> str:
        match specifier:
            case "e":
                return _get_element_letter(self.text)
            case "w":
                return self.text + {"b": "w", "w": "d", "d": "q", "q": "dq"}[self.text]
            case "c":
                return _CONVERSION_NAMES.get(self.text, self.text)
            case "i":
                return str(_INTEGER_PREDICATES[self.text])
            case "p":
                return str(_FLOAT_PREDICATES[self.text])
        return "andn" if self.text == "andnot" else self.text


def find_template(signature: Signature) -> tuple[str, list[NamePart]]:
    """Return the template of the first row that matches `signature`, and the groups of its pattern."""
    for masking, pattern, template in _read_rows():
        if masking in ("", signature.masking) and (match := pattern.fullmatch(signature.stem)):
            return template, [NamePart(group) for group in (match[0], *match.groups())]
    raise LookupError(f"no row of instructions.txt matches `{signature.name}`")


def get_element_fields(stem: str) -> dict[str, object]:
    """Return the template fields that describe the last element type in `stem`."""
    element = stem.removesuffix("_mask").rpartition("_")[2]
    is_unsigned = element.startswith("epu")
    return {
        "e": NamePart(_get_element_letter(element)),
        "n": element[3:],
        "s": "u" if is_unsigned else "s",
        "u": "u" * is_unsigned,
        "f": element,
    }


def _get_element_letter(element: str) -> str:
    return _ELEMENT_LETTERS.get(re.sub(r"^(ep)?[iu]", "", element), "")


@cache
def _read_rows() -> list[tuple[str, re.Pattern[str], str]]:
    rows = []
    for line in Path(__file__).with_name("instructions.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            key, template = line.split(maxsplit=1)
            masking, pattern = key.split(":", 1) if key.startswith("mask") else ("", key)
            pattern = pattern.replace("INT", r"ep[iu](?:8|16|32|64)").replace("FLOAT", "[ps][sdh]")
            rows.append((masking, re.compile(pattern), template))
    return rows
