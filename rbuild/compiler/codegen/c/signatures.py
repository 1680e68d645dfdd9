"""The C types that pass the words of a `Signature` in the same registers and stack slots as the other back ends.

A type's name encodes its structure, so equal signatures have one type in the whole file.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.c.syntax import TYPE_PREFIX
from rbuild.compiler.codegen.c.writer import CWriter
from rbuild.compiler.lir.ir import NONE, Value
from rbuild.compiler.lir.signature import (
    CLASS_FLOAT,
    CLASS_INTEGER,
    CLASS_STACK,
    CLASS_VECTOR,
    CONVENTION_MICROSOFT,
    Parameter,
    Signature,
)

_MEMBER_TYPES: Final = {0: "u8", 4: "float", 8: "double", 16: "Vector"}  # by `result_member_size`


def count_hidden_params(signature: Signature) -> int:
    """Return 1 if the first parameter of `signature` is the address of a struct that the C function returns, or else 0."""
    return 1 if signature.indirect_result_size > 0 else 0


def define_function_type(writer: CWriter, signature: Signature) -> str:
    """Return the name of the function type of `signature`."""
    params = signature.params[count_hidden_params(signature) :]
    # The targets pass fixed and variadic arguments alike, so the number of fixed ones does not matter.
    params = params[:1] if signature.is_variadic else params
    param_types = [define_parameter_type(writer, parameter) for parameter in params]
    name = f"F{_encode_parameters(params)}_{_encode_parameters(signature.results)}"
    if signature.indirect_result_size > 0:
        name += define_result_type(writer, signature)
    if signature.is_variadic and len(params) > 0:
        param_types.append("...")
        name += "_variadic"
    if signature.convention == CONVENTION_MICROSOFT:
        name += "_microsoft"
    return _define_type(writer, name, format_prototype(writer, signature, name, param_types))


def format_prototype(writer: CWriter, signature: Signature, name: str, params: list[str]) -> str:
    convention = "__attribute__((ms_abi)) " if signature.convention == CONVENTION_MICROSOFT else ""
    return f"{convention}{define_result_type(writer, signature)} {name}({','.join(params) or 'void'})"


def define_result_type(writer: CWriter, signature: Signature) -> str:
    if signature.indirect_result_size > 0:
        member_type = _MEMBER_TYPES[signature.result_member_size]
        member_count = signature.indirect_result_size // max(signature.result_member_size, 1)
        name = f"R{member_type}x{member_count}"
        return _define_type(writer, name, f"struct{{{member_type} members[{member_count}];}} {name}")
    results = signature.results
    if len(results) < 2:
        return define_parameter_type(writer, results[0]) if len(results) == 1 else "void"
    name = "R" + _encode_parameters(results)
    fields = [f"{define_parameter_type(writer, result)} m{index};" for index, result in enumerate(results)]
    return _define_type(writer, name, f"struct{{{''.join(fields)}}} {name}")


def define_parameter_type(writer: CWriter, parameter: Parameter) -> str:
    if parameter.word_class == CLASS_INTEGER:
        return "u64"
    if parameter.word_class == CLASS_FLOAT:
        return "double"
    if parameter.word_class == CLASS_VECTOR:
        return "Vector"
    name = "S" + _encode_parameters([parameter])
    return _define_type(writer, name, f"STACK_ARGUMENT({parameter.word_count},{max(parameter.align, 8)}) {name}")


def pack_words(writer: CWriter, parameters: list[Parameter], words: list[Value]) -> list[str]:
    """Return an expression for each of `parameters`, made of `words`."""
    expressions: list[str] = []
    start = 0
    for parameter in parameters:
        operands = ",".join([writer.read(word) for word in words[start : start + parameter.word_count]])
        if parameter.word_class == CLASS_FLOAT:
            operands = f"F64({operands})"
        elif parameter.word_class == CLASS_VECTOR:
            operands = f"(Vector){{{operands}}}"
        elif parameter.word_class != CLASS_INTEGER:
            operands = f"({define_parameter_type(writer, parameter)}){{{{{operands}}}}}"
        expressions.append(operands)
        start += parameter.word_count
    return expressions


def unpack_words(writer: CWriter, parameters: list[Parameter], expressions: list[str], words: list[Value]) -> None:
    """Assign to `words` the contents of `expressions`, which has one for each of `parameters`."""
    contents: list[str] = []
    for parameter, expression in zip(parameters, expressions):
        if parameter.word_class == CLASS_INTEGER:
            contents.append(expression)
        elif parameter.word_class == CLASS_FLOAT:
            contents.append(f"BITS64({expression})")
        else:
            array = expression if parameter.word_class == CLASS_VECTOR else expression + ".words"
            contents.extend([f"{array}[{index}]" for index in range(parameter.word_count)])
    for word, content in zip(words, contents):
        if word is not NONE:
            writer.write(word, content)


def _encode_parameters(parameters: list[Parameter]) -> str:
    return "".join(
        [
            f"s{parameter.word_count}a{parameter.align}"
            if parameter.word_class == CLASS_STACK
            else "ifv"[parameter.word_class]
            for parameter in parameters
        ]
    )


def _define_type(writer: CWriter, name: str, declaration: str) -> str:
    writer.fragment.shared_data[TYPE_PREFIX + name] = f"typedef {declaration};\n"
    return name
