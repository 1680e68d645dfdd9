"""The lang items that operators, loops and other syntax are desugared to."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.types.lang_items import LangItem

DEREF_TRAIT: Final = LangItem("core::ops::Deref")
DEREF_TARGET: Final = LangItem("core::ops::Deref::Target")
DEREF_METHOD: Final = LangItem("core::ops::Deref::deref")
DEREF_MUT_TRAIT: Final = LangItem("core::ops::DerefMut")
DEREF_MUT_METHOD: Final = LangItem("core::ops::DerefMut::deref_mut")
INDEX_TRAIT: Final = LangItem("core::ops::Index")
INDEX_OUTPUT: Final = LangItem("core::ops::Index::Output")
INDEX_METHOD: Final = LangItem("core::ops::Index::index")
INDEX_MUT_TRAIT: Final = LangItem("core::ops::IndexMut")
INDEX_MUT_METHOD: Final = LangItem("core::ops::IndexMut::index_mut")

_ARITHMETIC: Final = ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"]
# Indexed by the operator.
BINARY_METHODS: Final = (
    [LangItem(f"core::ops::{name}::{name.lower()}") for name in _ARITHMETIC]
    + [LangItem(f"core::cmp::PartialEq::{name}") for name in ("eq", "ne")]
    + [LangItem(f"core::cmp::PartialOrd::{name}") for name in ("lt", "le", "gt", "ge")]
)
ASSIGN_METHODS: Final = [LangItem(f"core::ops::{name}Assign::{name.lower()}_assign") for name in _ARITHMETIC]
UNARY_METHODS: Final = [LangItem("core::ops::Neg::neg"), LangItem("core::ops::Not::not")]

# Indexed by the closure kind, plus 3 for the asynchronous ones.
CALL_METHODS: Final = [
    LangItem("core::ops::Fn::call"),
    LangItem("core::ops::FnMut::call_mut"),
    LangItem("core::ops::FnOnce::call_once"),
    LangItem("core::ops::AsyncFn::async_call"),
    LangItem("core::ops::AsyncFnMut::async_call_mut"),
    LangItem("core::ops::AsyncFnOnce::async_call_once"),
]
CALL_OUTPUT: Final = LangItem("core::ops::FnOnce::Output")
ASYNC_CALL_OUTPUT: Final = LangItem("core::ops::AsyncFnOnce::Output")

INTO_ITERATOR: Final = LangItem("core::iter::IntoIterator")
INTO_ITER_TYPE: Final = LangItem("core::iter::IntoIterator::IntoIter")
INTO_ITER: Final = LangItem("core::iter::IntoIterator::into_iter")
ITERATOR_ITEM: Final = LangItem("core::iter::Iterator::Item")
ITERATOR_NEXT: Final = LangItem("core::iter::Iterator::next")
FROM: Final = LangItem("core::convert::From")
OPTION: Final = LangItem("core::option::Option")

TRY_OUTPUT: Final = LangItem("core::ops::Try::Output")
TRY_RESIDUAL: Final = LangItem("core::ops::Try::Residual")
TRY_BRANCH: Final = LangItem("core::ops::Try::branch")
FROM_RESIDUAL: Final = LangItem("core::ops::FromResidual::from_residual")
CONTROL_FLOW: Final = LangItem("core::ops::ControlFlow")

INTO_FUTURE_TYPE: Final = LangItem("core::future::IntoFuture::IntoFuture")
INTO_FUTURE: Final = LangItem("core::future::IntoFuture::into_future")
FUTURE_OUTPUT: Final = LangItem("core::future::Future::Output")
FUTURE_POLL: Final = LangItem("core::future::Future::poll")
POLL: Final = LangItem("core::task::Poll")

RANGE: Final = LangItem("core::ops::Range")
RANGE_FROM: Final = LangItem("core::ops::RangeFrom")
RANGE_FULL: Final = LangItem("core::ops::RangeFull")
RANGE_INCLUSIVE: Final = LangItem("core::ops::RangeInclusive")
RANGE_TO: Final = LangItem("core::ops::RangeTo")
RANGE_TO_INCLUSIVE: Final = LangItem("core::ops::RangeToInclusive")

C_STR: Final = LangItem("core::ffi::CStr")
FORMAT_ARGUMENTS: Final = LangItem("core::fmt::Arguments")
_FORMAT_TRAITS: Final = [
    "Display",
    "Debug",
    "LowerHex",
    "UpperHex",
    "Octal",
    "Binary",
    "LowerExp",
    "UpperExp",
    "Pointer",
]
FORMAT_METHODS: Final = {name: LangItem(f"core::fmt::{name}::fmt") for name in _FORMAT_TRAITS}
