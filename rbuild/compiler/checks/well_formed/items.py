"""Checks of an item's declaration. Bodies are checked by `check_body`, and once they have MIR, by `check_body_mir`."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.coherence.compare_impl_item import compare_impl_item
from rbuild.compiler.checks.coherence.impls import check_impl
from rbuild.compiler.checks.const_checks import check_const_drops
from rbuild.compiler.checks.well_formed.adts import check_adt
from rbuild.compiler.checks.well_formed.async_recursion import check_async_recursion
from rbuild.compiler.checks.well_formed.checker import WellFormedChecker
from rbuild.compiler.checks.well_formed.gat_bounds import check_gat_required_bounds
from rbuild.compiler.checks.well_formed.generic_params import check_parameters_used
from rbuild.compiler.checks.well_formed.precise_captures import check_precise_captures
from rbuild.compiler.consteval.constants import evaluate_const
from rbuild.compiler.model.configuration import get_crate_type, is_test_crate
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import (
    ASSOC_TYPE,
    CONST,
    ENUM,
    FN,
    IMPL,
    INLINE_CONST,
    STATIC,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    Def,
)
from rbuild.compiler.model.diagnostic import AlreadyReportedError, report_error
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.resolve.api import (
    find_lang_item,
    get_attribute,
    get_attributes,
    get_lang_item,
    get_signature,
    has_body,
)
from rbuild.compiler.resolve.lint_levels import check_not_forbidden
from rbuild.compiler.syntax.ast import PARAM_CONST, Signature
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.generics import get_generic_parent
from rbuild.compiler.types.lower.items import (
    get_const_param_type,
    get_fn_sig,
    get_generics,
    get_impl_trait_ref,
    get_item_bounds,
    get_own_predicates,
    get_param_default,
    get_super_predicates,
    get_type_of,
)
from rbuild.compiler.types.traits.param_env import build_param_env, get_region_env
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import erase_binder_regions, erase_regions
from rbuild.compiler.types.ty.kinds import (
    ADT,
    BOOL,
    CHAR,
    DYN,
    HAS_BOUND_REGION,
    HAS_ERROR,
    HAS_FREE_REGION,
    HAS_PARAM,
    HAS_PROJECTION,
    HAS_RE_PARAM,
    INT,
    NO_ARGS,
    OPAQUE,
    PARAM,
    PTR,
    REF,
    TRAIT_REF,
    Ty,
    mk_trait_ref,
)

_RECEIVER_POINTERS: Final = frozenset(["Box", "Rc", "Arc", "Pin"])
KINDS_WITH_SIGNATURE: Final = frozenset([STRUCT, UNION, ENUM, TRAIT, IMPL, TYPE_ALIAS, ASSOC_TYPE, FN, CONST, STATIC])


def check_item(item: Def) -> None:
    """Check the declaration of `item`, but not its associated items. Free constants and statics are also evaluated."""
    check_not_forbidden(item, get_attributes(item), [])
    if item.kind not in KINDS_WITH_SIGNATURE:
        return
    wf_checker = WellFormedChecker(item)
    try:
        _check_generics(item, wf_checker)
        _check_by_kind(item, wf_checker)
        wf_checker.report_errors()
        is_free = get_generic_parent(item) is None
        if (
            (item.kind == CONST or item.kind == STATIC)
            and is_free
            and has_body(item)
            and not wf_checker.get_failed_obligations()
        ):
            evaluate_const(item, NO_ARGS)
    except AlreadyReportedError:
        pass


def check_body_mir(item: Def, constants: list[Ty]) -> None:
    """Run the checks that need the final MIR of `item`, whose body has no errors. `constants` are those of its
    `BodyReferences`.
    """
    try:
        check_const_drops(item, item)
        for constant in constants:
            if constant.owner.kind == INLINE_CONST:
                check_const_drops(constant.owner, item)
                if not get_generics(item).requires_monomorphization:
                    evaluate_const(
                        constant.owner, tuple([erase_regions(param) for param in get_generics(item).identity_args])
                    )
            elif not get_generics(item).requires_monomorphization:
                evaluate_const(constant.owner, constant.args)
    except AlreadyReportedError:
        pass


def _check_by_kind(item: Def, wf_checker: WellFormedChecker) -> None:
    kind = item.kind
    declaration = get_signature(item)
    parent = get_generic_parent(item)
    in_trait_impl = parent is not None and parent.kind == IMPL and get_signature(parent).trait is not None
    span = declaration.span if declaration.ty is None else declaration.ty.span
    if kind == FN:
        _check_function(item, declaration, wf_checker)
    elif kind == IMPL:
        check_impl(item, wf_checker)
    elif kind == STRUCT or kind == ENUM or kind == UNION:
        check_adt(item, wf_checker)
    elif kind == TYPE_ALIAS:
        check_parameters_used(item, [get_type_of(item)])
    elif kind == ASSOC_TYPE and declaration.ty is None:
        for bound in get_item_bounds(item):
            wf_checker.check_type(bound, span)
        if parent is not None and parent.kind == TRAIT:
            check_gat_required_bounds(item, parent)
    elif kind == TRAIT:
        for bound in get_super_predicates(item):
            wf_checker.check_type(bound, span)
    else:
        ty = get_type_of(item)
        wf_checker.check_type(ty, span)
        if kind != ASSOC_TYPE and has_body(item):
            wf_checker.require_sized(ty, span)
        if (
            kind == STATIC
            and has_body(item)
            and not declaration.is_mutable
            and get_attribute(item, "thread_local") is None
        ):
            wf_checker.require_predicate(mk_trait_ref(get_lang_item("core::marker::Sync"), (ty,)), span)
    trait_ref = get_impl_trait_ref(parent) if parent is not None and in_trait_impl else None
    if parent is not None and trait_ref is not None:
        compare_impl_item(item, parent, trait_ref)


def _check_generics(item: Def, wf_checker: WellFormedChecker) -> None:
    for param in get_generics(item).own_params:
        declaration = param.declaration
        if declaration is None:
            continue
        if param.kind == PARAM_CONST:
            ty = get_const_param_type(item, param.index)
            if ty.kind != INT and ty.kind != BOOL and ty.kind != CHAR and ty.flags & (HAS_ERROR | HAS_PARAM) == 0:
                diagnostic = report_error(
                    "",
                    f"`{format_type(ty, item)}` is forbidden as the type of a const generic parameter",
                    declaration.span,
                )
                diagnostic.add_note("the only supported types are integers, `bool`, and `char`")
        if param.has_default and get_param_default(item, param.index).flags & (HAS_PARAM | HAS_RE_PARAM) == 0:
            _check_param_default(item, param.index, wf_checker, declaration.span)
    if item.kind == TYPE_ALIAS:
        return
    # A global bound that does not hold is allowed if it has a binder, even an unused one.
    clauses = get_signature(item).predicates
    exempt_spans = {bound.span for clause in clauses for bound in clause.bounds if clause.binder or bound.binder}
    for predicate, span in get_own_predicates(item)[1 if item.kind == TRAIT else 0 :]:
        wf_checker.check_type(predicate, span)
        if predicate.kind == TRAIT_REF and predicate.flags & HAS_FREE_REGION:
            _check_unambiguous(item, predicate, span)
        is_global = predicate.flags & (HAS_PARAM | HAS_FREE_REGION | HAS_BOUND_REGION) == 0
        if predicate.kind == TRAIT_REF and is_global and span not in exempt_spans:
            global_checker = WellFormedChecker(item, build_param_env([], item.crate.visible_crates))
            global_checker.require_predicate(predicate, span)
            global_checker.report_errors()


def _check_unambiguous(item: Def, predicate: Ty, span: int) -> None:
    """Report `predicate` if another bound differs from it only in lifetimes, which cannot disambiguate them."""
    if predicate.flags & (HAS_PARAM | HAS_BOUND_REGION | HAS_PROJECTION) != HAS_PARAM or predicate.item is SIZED.item:
        return
    for other in get_region_env(item).predicates:
        if (
            other.item is predicate.item
            and other is not predicate
            and erase_regions(erase_binder_regions(other)) is erase_regions(predicate)
        ):
            diagnostic = report_error(
                "E0283", f"type annotations needed: cannot satisfy `{format_type(predicate, item)}`", span
            )
            diagnostic.add_note(f"`{format_type(other, item)}` differs from it only in lifetimes")
            return


def _check_param_default(item: Def, index: int, wf_checker: WellFormedChecker, span: int) -> None:
    default = get_param_default(item, index)
    wf_checker.check_type(default, span)
    param_ty = get_generics(item).identity_args[index]
    for predicate, _ in [] if item.kind == TYPE_ALIAS else get_own_predicates(item):
        if predicate.kind == TRAIT_REF and predicate.args == (param_ty,):
            wf_checker.require_predicate(mk_trait_ref(predicate.owner, (default,)), span)


def _check_function(item: Def, declaration: Signature, wf_checker: WellFormedChecker) -> None:
    types = get_fn_sig(item).args
    for index in range(len(declaration.inputs)):
        wf_checker.check_type(types[index], declaration.inputs[index].span)
    span = declaration.span if declaration.ty is None else declaration.ty.span
    wf_checker.check_type(types[-1], span)
    if types[-1].kind == DYN and has_body(item):
        diagnostic = report_error("E0746", "return type cannot be a trait object without pointer indirection", span)
        diagnostic.add_help("return an `impl Trait`, or box the value")
    for opaque in declaration.opaques:
        if opaque.item is not None:
            for bound in get_item_bounds(opaque.item):
                for arg in bound.args[1:]:
                    wf_checker.check_type(erase_regions(arg), opaque.span)
    if types[-1].kind == OPAQUE and any(bound.is_maybe for bound in get_signature(types[-1].owner).bounds):
        wf_checker.require_sized(types[-1], span)
    if declaration.is_async and has_body(item) and not get_generics(item).requires_monomorphization:
        get_layout(monomorphize(types[-1], get_generics(item).identity_args))  # detects a future that contains itself
    elif declaration.is_async and has_body(item):
        check_async_recursion(item)
    check_precise_captures(item, declaration)
    if declaration.has_self:
        _check_receiver(item, wf_checker, types[0], declaration.inputs[0].span)
    parent = item.parent
    if (
        item.name == "main"
        and parent is not None
        and parent.parent is None
        and get_crate_type(item.crate) == "bin"
        and not is_test_crate(item.crate)
    ):
        _check_main(item, declaration, wf_checker, span)


def _check_receiver(method: Def, wf_checker: WellFormedChecker, receiver: Ty, span: int) -> None:
    parent = get_generic_parent(method)
    if parent is None:
        return
    self_ty = wf_checker.normalize(
        get_type_of(parent) if parent.kind == IMPL else get_generics(parent).identity_args[0], span
    )
    ty = wf_checker.normalize(receiver, span)
    while ty is not self_ty and (ty.kind == REF or _is_receiver_pointer(ty)):
        ty = ty.args[-1]
    if ty is self_ty or (ty.flags | self_ty.flags) & HAS_ERROR:
        return
    name = format_type(receiver, method)
    if ty.kind == PARAM and ty.value >= get_generics(method).parent_count:
        diagnostic = report_error("E0801", f"invalid generic `self` parameter type: `{name}`", span)
    elif ty.kind == PTR:
        diagnostic = report_error("E0658", f"`{name}` cannot be used as the type of `self`", span)
    else:
        diagnostic = report_error("E0307", f"invalid `self` parameter type: `{name}`", span)
    diagnostic.add_help(
        "consider changing to `self`, `&self`, `&mut self`, `self: Box<Self>`, `Rc<Self>`, `Arc<Self>` or `Pin<P>`"
    )


def _is_receiver_pointer(ty: Ty) -> bool:
    return ty.kind == ADT and ty.owner.crate.origin == SYSROOT and ty.owner.name in _RECEIVER_POINTERS


def _check_main(item: Def, declaration: Signature, wf_checker: WellFormedChecker, return_span: int) -> None:
    if get_attribute(item.parent or item, "no_main") is not None:
        return
    termination = find_lang_item("std::process::Termination")
    if declaration.generics:
        report_error("E0131", "`main` function is not allowed to have generic parameters", declaration.generics[0].span)
    elif declaration.predicates:
        report_error("E0646", "`main` function is not allowed to have a `where` clause", declaration.predicates[0].span)
    elif declaration.is_async:
        report_error("E0752", "`main` function is not allowed to be `async`", declaration.span)
    elif get_attribute(item, "track_caller") is not None:
        report_error("", "`main` function is not allowed to be `#[track_caller]`", declaration.span)
    elif declaration.inputs or get_fn_sig(item).value != 0:
        report_error("E0580", "`main` function has wrong type", declaration.span, "expected `fn()`")
    elif termination is not None:
        wf_checker.require_predicate(mk_trait_ref(termination, (get_fn_sig(item).args[-1],)), return_span)
