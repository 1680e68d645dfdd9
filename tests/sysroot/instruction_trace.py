"""Symbolic execution of straight-line Intel-syntax assembly, so that two versions of an intrinsic can be compared.

A value is the name of a parameter, a number, or a tuple that describes the instruction that computed it.
"""

import re

COPY = re.compile(r"v?mov(ap[sd]|up[sd]|dq[au]\d*|zx)?|kmov[bwdq]")
READS_DESTINATION = re.compile(
    r"vfn?m(add|sub)|vfcmadd|vperm[it]2|vp?dp|vpmadd52|vpternlog|vfixup|vpsh[lr]dv|vsha512|vsm3"
)
COMMUTATIVE = re.compile(
    r"v(p?(add|and|or|xor)(u?s)?[bwdq]?|(add|mul|and|or|xor)p[sdh]|pmul\w+|pm(in|ax)\w+|pavg.|pmaddwd|psadbw"
    r"|ptestn?m.|gf2p8mulb)"
)
INTEGER_PREDICATES = "eq lt le false neq nlt nle true".split()
FLOAT_PREDICATES = (
    "eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true eq_os lt_oq le_oq unord_s neq_us nlt_uq "
    "nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us"
).split()
GENERAL_REGISTER = re.compile(r"[re]?([abcd])[xl]|[re]?([sd]i)l?|(r\d+)[dwb]?")


def normalize_register(name):
    """Return one name for all widths of the register `name`."""
    match = GENERAL_REGISTER.fullmatch(name)
    return match[match.lastindex] if match else re.sub(r"^[xyz]mm", "v", name)


def trace_instructions(instructions, arguments):
    """Execute `instructions` with the registers in `arguments`, and return the final registers and "memory"."""
    state = {normalize_register(register): name for register, name in arguments.items()}
    for instruction in instructions:
        instruction = re.sub(r"\{vex\}|\w+ ptr ", "", instruction).strip()
        mnemonic, *rest = instruction.split(maxsplit=1)
        if rest:
            execute_instruction(state, mnemonic, [operand.replace(" ", "") for operand in rest[0].split(",")])
    return state


def evaluate_operand(state, operand):
    if operand.startswith("["):
        terms = (term.split("*") for term in operand.strip("[]").split("+"))
        return "address", *sorted(sorted(str(evaluate_operand(state, part)) for part in term) for term in terms)
    if re.fullmatch(r"-?\d\w*", operand):
        return int(operand, 0)
    return state.get(normalize_register(operand), operand)


def execute_instruction(state, mnemonic, operands):
    destination, *decorations = operands[0].replace("}", "").split("{")
    mask = [evaluate_operand(state, decoration) for decoration in decorations]
    sources = [evaluate_operand(state, operand) for operand in operands[1:]]
    is_store = destination.startswith("[")
    target = "memory" if is_store else normalize_register(destination)
    if mnemonic.startswith("kxnor") or (re.fullmatch(r"vp?xor\w*", mnemonic) and len(set(operands[1:])) == 1):
        state[target] = "all lanes" if mnemonic[0] == "k" else 0
        return
    if COPY.fullmatch(mnemonic) and not mask and not is_store:
        state[target] = sources[0]
        return
    previous = evaluate_operand(state, destination)
    if mnemonic == "and" and isinstance(previous, tuple):  # the write mask of a comparison, applied afterwards
        state[target] = (*previous[:3], sources, None)
        return
    if not mask:
        mnemonic = re.sub(r"^vp?(and|andn|or|xor)(p[sd]|[dq])$", r"v\1", mnemonic)  # the lane width has no effect
    if re.fullmatch(r"vblendp[sd]", mnemonic) and sources[-1] == 1:
        mnemonic, sources = "vmovs" + mnemonic[-1], sources[:2]
    is_merging = len(mask) == 1 and destination[0] != "k" and mask != ["all lanes"]
    if READS_DESTINATION.match(mnemonic):
        sources.insert(0, previous)
    widths = {operand[0] for operand in operands if re.match(r"[xyz]mm", operand)}
    width = max(widths, default=""), "rax" in operands or any(re.fullmatch(r"r[sd]i|r[cd]x", name) for name in operands)
    if re.fullmatch(r"vp?blendm\w+", mnemonic) and is_merging:
        previous = sources.pop(0)
    state[target] = (*normalize_operation(mnemonic, sources), width, mask, previous if is_merging or is_store else None)


def normalize_operation(mnemonic, sources):
    """Return one form for the instructions that differ only in the order of operands, in alignment or by an alias."""
    lane_bits = {"b": 8, "w": 16, "d": 32, "q": 64, "ps": 32, "pd": 64}
    if match := re.fullmatch(r"vmovdq[au](\d+)|v(?:mov[au]|p?blendm)(\w+)", mnemonic):
        return f"move{match[1] or lane_bits[match[2]]}", sources
    if match := re.fullmatch(r"(vfn?m[a-z]+)(\d{3})(\w+)", mnemonic):
        left, right, addend = (sources[int(digit) - 1] for digit in match[2])
        return match[1] + match[3], [*sorted([left, right], key=repr), addend, *sources[3:]]
    if match := re.fullmatch(r"vperm([it])2(\w+)", mnemonic):
        return "vpermt2" + match[2], [sources[1], sources[0], sources[2]] if match[1] == "i" else sources
    if match := re.fullmatch(r"vcmp(\w+)([ps][sdh])", mnemonic):
        return "vcmp" + match[2], [*sources, FLOAT_PREDICATES.index(match[1])]
    if match := re.fullmatch(r"vpcmp(eq|n?l[te]|neq|gt|)(u?)([bwdq])", mnemonic):
        predicate = INTEGER_PREDICATES[sources.pop()] if not match[1] else match[1]
        if swapped := {"gt": "lt", "nle": "lt", "nlt": "le"}.get(predicate):
            predicate, sources = swapped, sources[::-1]
        if predicate.endswith("eq"):
            return f"vpcmp{predicate}{match[3]}", sorted(sources, key=repr)
        return f"vpcmp{predicate}{match[2]}{match[3]}", sources
    if COMMUTATIVE.fullmatch(mnemonic):
        return mnemonic, [*sorted(sources[:2], key=repr), *sources[2:]]
    return mnemonic, sources
