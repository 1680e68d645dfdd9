"""Type-dependent resolution of paths in expressions and patterns."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.annotations import BodyTypeLowering, register_lowered_type
from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.instantiate import expect_parent, get_type_scheme, make_fresh_args, register_item_bounds
from rbuild.compiler.infer.method.confirm import (
    get_candidate_traits,
    instantiate_segment_args,
    record_item_use,
    reject_explicit_drop_call,
    report_probe_error,
)
from rbuild.compiler.infer.method.probe import probe_path
from rbuild.compiler.model.defs import CONST, ENUM, FN, IMPL, STATIC, STRUCT, TRAIT, UNION, VARIANT, Def
from rbuild.compiler.resolve.api import find_member, is_within_module
from rbuild.compiler.syntax.ast import (
    FORM_NAMED,
    FORM_TUPLE,
    RES_DEF,
    RES_ERROR,
    RES_LOCAL,
    RES_PARAM,
    RES_SELF_TYPE,
    Path,
    PathExpr,
    Segment,
)
from rbuild.compiler.types.lower.generics import get_param_index
from rbuild.compiler.types.lower.items import (
    VariantDef,
    get_const_param_type,
    get_generics,
    get_type_of,
    get_variant_def,
)
from rbuild.compiler.types.ty.fold import erase_regions, resolve_vars_in_all, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ERASED,
    FN_DEF,
    HAS_FREE_REGION,
    HAS_VAR,
    NO_ARGS,
    PARAM,
    TRAIT_REF,
    TY_DYN_SELF,
    TY_ERROR,
    UNEVALUATED,
    Ty,
    mk_dyn,
    mk_leaf,
    mk_ty,
    new_infer_var,
)
from rbuild.compiler.types.ty.unify import bind_variables_to_error, unify


@final
class InstantiatedItem:
    """An item with its generic arguments. Those of a variant are its enum's."""

    def __init__(self, item: Def, args: tuple[Ty, ...]) -> None:
        self.item: Final = item
        self.args: Final = args

    def get_adt_type(self) -> Ty:
        return mk_ty(ADT, expect_parent(self.item) if self.item.kind == VARIANT else self.item, self.args)


def check_path_expr(cx: InferenceContext, expr: PathExpr) -> Ty:
    path = expr.path
    owner = path.item
    if path.res == RES_LOCAL:
        depth = cx.local_depths[path.index]
        if depth < cx.min_referenced_depth:
            cx.min_referenced_depth = depth
        if path.segments[0].args is not None:
            BodyTypeLowering(cx).prohibit_generic_args(path.segments[0])
        return cx.results.local_types[path.index]
    if path.res == RES_PARAM and len(path.segments) == 1 and owner is not None:
        index = get_param_index(owner, path.index)
        cx.results.targets[expr.id] = mk_leaf(PARAM, index)
        return get_const_param_type(owner, index)
    resolved = resolve_value_path(cx, path, expr.id)
    if resolved is None:
        return TY_ERROR
    item = resolved.item
    if item.kind == FN:
        return mk_ty(FN_DEF, item, resolved.args)
    if item.kind == CONST or item.kind == STATIC:
        return instantiate_constant_type(cx, resolved, expr.id, path.span)
    variant = get_variant_def(item)
    if variant.form == FORM_NAMED:
        message = f"expected value, found struct variant `{format_path(path)}`"
        cx.report_error("E0533", message, path.span, "not a value")
        return TY_ERROR
    cx.results.indices[expr.id] = variant.index
    if variant.is_non_exhaustive and item.crate is not cx.item.crate:
        cx.report_error("E0603", f"the constructor of `{item.name}` is private", path.span, "it is `#[non_exhaustive]`")
    return mk_ty(FN_DEF, item, resolved.args) if variant.form == FORM_TUPLE else resolved.get_adt_type()


def format_path(path: Path) -> str:
    return "::".join([segment.name for segment in path.segments])


def instantiate_constant_type(cx: InferenceContext, resolved: InstantiatedItem, node_id: int, span: int) -> Ty:
    if resolved.item.kind == CONST:
        cx.results.targets[node_id] = mk_ty(UNEVALUATED, resolved.item, resolved.args)
    return cx.normalize(subst(erase_regions(get_type_of(resolved.item)), resolved.args), span)


def resolve_value_path(cx: InferenceContext, path: Path, node_id: int) -> InstantiatedItem | None:
    """Resolve `path` to a function, constant, static or constructor, and register its where-clauses. Return None after
    an error.
    """
    resolved = _resolve_path(cx, path, node_id)
    if resolved is None:
        cx.results.is_tainted = True
    elif len(resolved.args) > 0 or resolved.item.kind == FN:
        register_item_bounds(cx, resolved.item, resolved.args, path.span)
    return resolved


def _resolve_path(cx: InferenceContext, path: Path, node_id: int) -> InstantiatedItem | None:
    item = path.item
    unresolved_count = len(path.segments) - path.resolved_count
    if path.res == RES_ERROR:
        return None
    if unresolved_count == 1 and path.res == RES_DEF and item is not None and item.kind == TRAIT:
        return _resolve_trait_item(cx, path, item, node_id)
    if unresolved_count > 0:
        return _resolve_type_relative(cx, path, node_id)
    if item is None:
        return None
    if path.res == RES_SELF_TYPE:
        return _resolve_self_constructor(cx, path, node_id)
    segment = path.segments[-1]
    for index in range(len(path.segments) - 1):
        prefix_segment = path.segments[index]
        if prefix_segment.args is not None and item.kind == VARIANT and segment.args is None:
            segment = prefix_segment
        elif prefix_segment.args is not None:
            BodyTypeLowering(cx).prohibit_generic_args(prefix_segment)
    return InstantiatedItem(
        item,
        instantiate_segment_args(cx, expect_parent(item) if item.kind == VARIANT else item, segment, NO_ARGS, node_id),
    )


def _resolve_self_constructor(cx: InferenceContext, path: Path, node_id: int) -> InstantiatedItem | None:
    ty = _lower_path_prefix(cx, path, 1, node_id)
    if ty.kind == ADT and ty.owner.kind == STRUCT and get_variant_def(ty.owner).form != FORM_NAMED:
        for field in get_variant_def(ty.owner).fields:
            if not is_within_module(cx.scope, field.visibility_scope):
                cx.report_error("E0603", f"tuple struct constructor `{ty.owner.name}` is private", path.span)
                break
        return InstantiatedItem(ty.owner, ty.args)
    if not cx.references_error(ty):
        cx.report_error("", "the `Self` constructor can only be used with tuple or unit structs", path.span)
    return None


def _lower_path_prefix(cx: InferenceContext, path: Path, count: int, node_id: int) -> Ty:
    lowered = BodyTypeLowering(cx).lower_path_type(path, count)
    if node_id >= 0 and lowered.flags & HAS_FREE_REGION:
        cx.results.self_annotations[node_id] = lowered
    return cx.try_structurally_resolve(register_lowered_type(cx, lowered, path.span))


def _resolve_trait_item(cx: InferenceContext, path: Path, trait: Def, node_id: int) -> InstantiatedItem | None:
    segment = path.segments[-1]
    item = find_member(trait, segment.name)
    if item is None:
        return _resolve_missing_trait_item(cx, path, trait, node_id)
    qself = path.qself
    trait_segment = path.segments[-2]
    explicit_args = NO_ARGS
    if qself is None and trait_segment.args is None:
        parent_args = make_fresh_args(trait)
        cx.trait_path_spans.append(path.span)
    else:
        lowering = BodyTypeLowering(cx)
        self_ty = new_infer_var() if qself is None else lowering.lower_type(qself)
        explicit_args = lowering.lower_segment_args(
            trait, trait_segment, (self_ty,), qself is None or _should_infer_trait_args(trait, trait_segment)
        )
        if self_ty.flags & HAS_FREE_REGION:
            cx.results.self_annotations[node_id] = self_ty
        parent_args = tuple([register_lowered_type(cx, arg, path.span) for arg in explicit_args])
    reject_explicit_drop_call(cx, item, path.span)
    cx.results.used_items.append(item)
    args = instantiate_segment_args(cx, item, segment, parent_args, node_id)
    if item.kind == FN and any(arg.flags & HAS_FREE_REGION for arg in explicit_args[1:]):
        annotation = cx.results.annotations.get(node_id)
        own_args = (args if annotation is None else annotation.args)[len(parent_args) :]
        cx.results.annotations[node_id] = mk_ty(FN_DEF, item, explicit_args + own_args)
        cx.results.self_annotations.pop(node_id, None)  # the annotation includes the self type
    return InstantiatedItem(item, args)


def _should_infer_trait_args(trait: Def, segment: Segment) -> bool:
    """Return whether the trait's arguments in `<T as Trait>::f` are inferred. They are unless they have defaults."""
    return segment.args is None and not get_generics(trait).params[-1].has_default


def _resolve_missing_trait_item(cx: InferenceContext, path: Path, trait: Def, node_id: int) -> InstantiatedItem | None:
    segment = path.segments[-1]
    if path.qself is None and path.context.edition < 2021:
        return _resolve_associated_item(
            cx, path, mk_dyn(ERASED, mk_ty(TRAIT_REF, trait, (TY_DYN_SELF, *make_fresh_args(trait)[1:])), []), node_id
        )
    if path.qself is None:
        cx.report_error("E0782", "expected a type, found a trait", path.span).add_help(f"write `<dyn {trait.name}>`")
    else:
        code = "E0576" if find_member(trait, segment.name, True) is None else "E0575"
        message = f"cannot find method or associated constant `{segment.name}` in trait `{trait.name}`"
        cx.report_error(code, message, segment.span, f"not found in `{trait.name}`")
    return None


def _resolve_type_relative(cx: InferenceContext, path: Path, node_id: int) -> InstantiatedItem | None:
    return _resolve_associated_item(cx, path, _lower_path_prefix(cx, path, len(path.segments) - 1, node_id), node_id)


def _resolve_associated_item(cx: InferenceContext, path: Path, ty: Ty, node_id: int) -> InstantiatedItem | None:
    segment = path.segments[-1]
    variant = _resolve_variant(cx, ty, segment)
    if variant is not None:
        return InstantiatedItem(variant, ty.args)
    ty = cx.resolve_with_obligations(ty)
    if cx.references_error(ty):
        return None
    probe_result = probe_path(cx.env, ty, segment.name, (), cx.scope)
    if probe_result.item is None and len(probe_result.ambiguous_items) == 0:
        probe_result = probe_path(
            cx.env, ty, segment.name, get_candidate_traits(cx, path.scope, segment.name), cx.scope
        )
    item = probe_result.item
    if item is None:
        report_probe_error(cx, probe_result, ty, segment.name, segment.span, 0)
        bind_variables_to_error(ty)
        return None
    record_item_use(cx, probe_result, item, segment.span)
    parent_args = probe_result.parent_args
    if parent_args is None or ty.flags & HAS_VAR:
        parent = expect_parent(item)
        if parent_args is None:
            parent_args = get_type_scheme(item).make_fresh_args(0, get_type_scheme(item).parent_count)
        parent_self_ty = (
            subst(erase_regions(get_type_of(parent)), parent_args) if parent.kind == IMPL else parent_args[0]
        )
        unify(cx.normalize(parent_self_ty, path.span), ty)
        parent_args = resolve_vars_in_all(parent_args)
    return InstantiatedItem(item, instantiate_segment_args(cx, item, segment, parent_args, node_id))


def _resolve_variant(cx: InferenceContext, ty: Ty, segment: Segment) -> Def | None:
    if ty.kind != ADT or ty.owner.kind != ENUM:
        return None
    variant = find_member(ty.owner, segment.name)
    if variant is not None:
        cx.results.used_items.append(variant)
        if segment.args is not None:
            BodyTypeLowering(cx).prohibit_generic_args(segment)
    return variant


def resolve_struct_path(cx: InferenceContext, path: Path, node_id: int) -> InstantiatedItem | None:
    """Resolve the `path` of a struct expression or pattern to a struct, union or variant. Return None after an error."""
    item = path.item
    count = len(path.segments)
    if path.res == RES_ERROR:
        cx.results.is_tainted = True
        return None
    if (
        path.resolved_count == count
        and path.res == RES_DEF
        and item is not None
        and item.kind in (STRUCT, UNION, VARIANT)
    ):
        return resolve_value_path(cx, path, node_id)
    if path.resolved_count < count and (
        item is None or item.kind != TRAIT or path.res != RES_DEF or path.resolved_count + 1 < count
    ):
        prefix = _lower_path_prefix(cx, path, count - 1, node_id)
        variant = _resolve_variant(cx, prefix, path.segments[-1])
        if variant is not None:
            return InstantiatedItem(variant, prefix.args)
        bind_variables_to_error(prefix)
        if prefix.kind == ADT and prefix.owner.kind == ENUM and path.res != RES_SELF_TYPE:
            segment = path.segments[-1]
            message = f"no variant named `{segment.name}` found for enum `{cx.format_type(prefix)}`"
            cx.report_error("E0599", message, segment.span, "variant not found")
            return None
    ty = _lower_path_prefix(cx, path, count, node_id)
    if ty.kind == ADT and ty.owner.kind != ENUM:
        cx.results.used_items.append(ty.owner)
        return InstantiatedItem(ty.owner, ty.args)
    if not cx.references_error(ty):
        cx.report_error(
            "E0071", f"expected struct, variant or union type, found `{cx.format_type(ty)}`", path.span, "not a struct"
        )
    return None


def describe_variant(variant: VariantDef) -> str:
    item = variant.item
    if item.kind == VARIANT:
        return f"variant `{expect_parent(item).name}::{item.name}`"
    return f"{'union' if item.kind == UNION else 'struct'} `{item.name}`"
