"""Generates the body of an intrinsic that executes instructions, as a call of the sysroot's `run!` macros."""

import re
from dataclasses import dataclass

from tools.x86_intrinsics.signatures import Parameter, Signature
from tools.x86_intrinsics.table import find_template, get_element_fields

_VECTOR_PREFIXES = {"128": "x", "256": "y", "512": "z"}
_INTEGER_REGISTERS = {"8": "al", "16": "ax", "32": "eax", "64": "rax"}
_ROUNDING_MARKER = "@"
# These can suppress exceptions, but have no rounding mode.
_SAE_ONLY = re.compile(r"v(cvtt|cmp|max|min|get|range|reduce|rndscale|fixup|cvt(ph2p[sd]|ps2pd|ss2sd|sh2s[sd]))")
_VEX_PREFIXES = ["NP", "66", "F3", "F2"]
_VEX_MAPS = {"38": 2, "3A": 3}


@dataclass(frozen=True)
class _Register:
    """A register operand. A format specifier selects another width of a vector register."""

    name: str
    destination: str = ""
    decoration: str = ""

    def __format__(self, specifier: str) -> str:
        prefix = self.destination[0] if specifier == "d" else specifier or self.name[0]
        return prefix + self.name[1:] + self.decoration


def generate_assembly_body(signature: Signature) -> str:
    template, groups = find_template(signature)
    parameters = signature.parameters
    write_mask = next(entry for entry in parameters if "mmask" in entry.type_name) if signature.masking else None
    is_merging = signature.masking in ("mask", "mmask") and re.match(r"__m\d", signature.result) is not None
    is_accumulating = template.startswith("+") or (is_merging and parameters[0] is not write_mask)
    destination = _get_operand_register(signature.result, 0) if signature.result else ""
    loads, sources = _assign_registers(parameters, write_mask, 0 if is_accumulating else 1)
    immediates, rounding = _split_constants(signature)

    needs_full_mask = write_mask is None and re.search("gather|scatter", signature.stem) is not None
    mask = "{{k1}}" * (write_mask is not None or needs_full_mask) + "{{z}}" * (signature.masking == "maskz")
    template, _, encoding = template.removeprefix("+").partition("=")
    template = template.replace("{{vex}}", "{{{{vex}}}} ")
    if "{out" not in template and "{x" not in template:
        template += " {out}" + "".join(f", {{{name}}}" for name in "xyz"[: len(sources)])
        template += "{round}" + ", {imm}" * len(immediates)
    text = template.format(
        *groups,
        **get_element_fields(signature.stem),
        **{name: _Register(source, destination) for name, source in zip("xyz", sources)},
        out=_Register(destination, decoration=mask),
        dst=destination,
        tmp=destination[:-1] + "5",
        mask=mask,
        imm="{}",
        round=_ROUNDING_MARKER * bool(rounding),
    )
    if needs_full_mask:
        text = "kxnorw k1, k1, k1; " + text
    if encoding:
        text = _encode_vex(text, encoding)

    result = f"k{signature.result.removeprefix('__mmask')}" if "mmask" in signature.result else destination
    operands = f"[{', '.join(loads)}] [{', '.join(immediates)}] [{result}]"
    if not rounding:
        return f'run!({operands} "{text}")'
    before, after = text.split(_ROUNDING_MARKER)
    macro = "run_with_sae" if _SAE_ONLY.search(text) else "run_with_rounding"
    return f'{macro}!({rounding} {operands} "{before}" "{after}")'


def _assign_registers(
    parameters: list[Parameter], write_mask: Parameter | None, first_index: int
) -> tuple[list[str], list[str]]:
    """Return the loads of `parameters`, and the registers of the sources. Register 0 is the destination."""
    loads, sources = [], []
    index = first_index
    for parameter in parameters:
        type_name = parameter.type_name
        if type_name.startswith("*"):
            loads.append(f"rsi {parameter.name}")
        elif "mmask" in type_name:
            loads.append(f"k{type_name.removeprefix('__mmask')} {parameter.name}")
            if parameter is not write_mask:
                sources.append("k1")
        else:
            register = _get_operand_register(type_name, index)
            loads.append(f"{register} {parameter.name}")
            if index > 0:
                sources.append("eax" if register in ("al", "ax") else register)
            index += 1
    return loads, sources


def _get_operand_register(type_name: str, index: int) -> str:
    if "mmask" in type_name:
        return "k2"
    if type_name.startswith("__m"):
        return f"{_VECTOR_PREFIXES[type_name[3:6]]}mm{index}"
    return _INTEGER_REGISTERS[type_name[1:]]


def _split_constants(signature: Signature) -> tuple[list[str], str]:
    """Return the expressions of the immediate operands, and the name of the constant that selects the rounding."""
    names = [constant.name for constant in signature.constants]
    has_rounding = names[-1:] in (["ROUNDING"], ["SAE"]) and signature.stem != "cvtps_ph"  # its mode is an immediate
    rounding = names.pop() if has_rounding else ""
    return ["SIGN << 2 | NORM"] if names == ["NORM", "SIGN"] else names, rounding


def _encode_vex(text: str, encoding: str) -> str:
    """Return the instruction `text`, whose registers are all below 8, as a `.byte` directive."""
    prefix, opcode_map, opcode = encoding.split(".")
    destination, *middle, last = (int(index) for index in re.findall(r"mm(\d)", text))
    is_wide = "ymm" in text
    values = [
        0xC4,
        0xE0 | _VEX_MAPS[opcode_map],
        (~sum(middle) & 15) << 3 | is_wide << 2 | _VEX_PREFIXES.index(prefix),
        int(opcode, 16),
        0xC0 | destination << 3 | last,
    ]
    immediate = ", {}" * text.endswith("{}")
    return f".byte {', '.join(map(hex, values))}{immediate} /* {text.removesuffix(', {}')} */"
