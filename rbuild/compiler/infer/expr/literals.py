"""Type checking of literals."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer.context import InferenceContext, get_expected_or_hinted_type
from rbuild.compiler.infer.lang_items import C_STR
from rbuild.compiler.syntax.ast import LIT_BOOL, LIT_BYTE, LIT_BYTE_STR, LIT_CHAR, LIT_FLOAT, LIT_INT, LIT_STR, Literal
from rbuild.compiler.types.ty.kinds import (
    CHAR,
    FLOAT,
    FLOAT_VAR,
    FN_PTR,
    INT,
    INT_VAR,
    NO_ARGS,
    PRIMITIVES,
    PTR,
    TY_BOOL,
    TY_CHAR,
    TY_ERROR,
    TY_STR,
    TY_U8,
    TY_USIZE,
    Ty,
    mk_adt,
    mk_array,
    mk_const,
    mk_ref,
)

_STR_REF: Final = mk_ref(TY_STR)


def check_literal(cx: InferenceContext, literal: Literal, expected: Ty | None) -> Ty:
    kind = literal.kind
    if kind == LIT_INT or kind == LIT_FLOAT:
        if literal.suffix:
            return PRIMITIVES.get(literal.suffix, TY_ERROR)
        expected_ty = get_expected_or_hinted_type(expected)
        if expected_ty is not None:
            if expected_ty.kind == (INT if kind == LIT_INT else FLOAT):
                return expected_ty
            if kind == LIT_INT and expected_ty.kind in (CHAR, PTR, FN_PTR):
                return TY_U8 if expected_ty.kind == CHAR else TY_USIZE
        return cx.new_numeric_var(INT_VAR if kind == LIT_INT else FLOAT_VAR)
    if kind == LIT_STR:
        return _STR_REF
    if kind == LIT_BOOL:
        return TY_BOOL
    if kind == LIT_CHAR:
        return TY_CHAR
    if kind == LIT_BYTE:
        return TY_U8
    if kind == LIT_BYTE_STR:
        return mk_ref(mk_array(TY_U8, mk_const(len(literal.data))))
    return mk_ref(mk_adt(C_STR.item, NO_ARGS))
