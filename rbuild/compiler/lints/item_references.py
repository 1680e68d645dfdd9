"""Item references: what each item uses and when it is live itself, as strings cached with its results.

| Reference | Meaning |
| --- | --- |
| an item's path | uses that item |
| a variant's path, `!` | constructs the variant |
| a variant's path, `.`, an index | reads the field |
| `::`, a name | an anonymous constant, whose inference records no references, may use a member of that name |
| LIVE_IF_PREFIX, then space-separated paths | the item is live if all of those are; with none, it always is |
| REPORTABLE_PREFIX, then one of the first three | reported if no live item has that reference |
| INTERFACE_PREFIX, then a path | that public item is reachable if this one is |
| IMPL_HEADER_PREFIX, then space-separated paths | the impl is as visible as the least visible of those |

`deferred.py` and `expectations.py` define further prefixes.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.bodies import BodyReferences
from rbuild.compiler.infer.results import InferenceResult
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import (
    ANON_CONST,
    ASSOC_TYPE,
    BLOCK,
    CONST,
    ENUM,
    FN,
    IMPL,
    STATIC,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    VARIANT,
    Def,
)
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.resolve.api import (
    find_member,
    get_attribute,
    get_attributes,
    get_members,
    get_signature,
    get_visibility_scope,
    resolve_body,
)
from rbuild.compiler.resolve.lint_levels import LEVELS, is_lint_allowed
from rbuild.compiler.resolve.metadata.registry import get_item_data, get_item_syntax
from rbuild.compiler.syntax.ast import FORM_NAMED, RES_DEF, ResolvedBody
from rbuild.compiler.syntax.tokens import IDENT
from rbuild.compiler.types.lang_items import PHANTOM_DATA
from rbuild.compiler.types.lower.adt_views import get_variant_item
from rbuild.compiler.types.lower.generics import get_generic_parent
from rbuild.compiler.types.lower.items import (
    get_adt_def,
    get_fn_sig,
    get_generics,
    get_impl_trait_ref,
    get_item_bounds,
    get_own_predicates,
    get_param_default,
    get_super_predicates,
    get_type_of,
)
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, DYN, HAS_PARAM, PTR, REF, TUPLE, TY_UNIT, Ty, mk_tuple

_ENTRY_POINTS: Final = frozenset(
    "no_mangle export_name used global_allocator panic_handler proc_macro proc_macro_derive proc_macro_attribute".split()
)
LIVE_IF_PREFIX: Final = "<"
REPORTABLE_PREFIX: Final = "?"
INTERFACE_PREFIX: Final = "^"
IMPL_HEADER_PREFIX: Final = "&"
_REPORTABLE_KINDS: Final = frozenset([FN, CONST, STATIC, STRUCT, ENUM, UNION, TRAIT, TYPE_ALIAS])


def collect_body_references(
    item: Def, body: ResolvedBody, inference: InferenceResult, body_references: BodyReferences
) -> list[str]:
    crate = item.crate
    references: dict[str, None] = {}
    for referenced in body.referenced_items + inference.used_items:
        _add_item(referenced, crate, references)
    visited: set[Ty] = set()
    for ty in inference.types:
        _add_type(ty, crate, references, visited)
    for target in inference.targets:
        if target is not None:
            _add_type(target, crate, references, visited)
    for annotation in inference.annotations.values():
        _add_type(annotation, crate, references, visited)
    for owner, variant in body_references.constructed_variants:
        references[get_variant_item(owner, variant).path + "!"] = None
    for owner, variant, field in body_references.fields_read:
        references[f"{get_variant_item(owner, variant).path}.{field}"] = None
    return list(references)


def collect_declaration_references(item: Def) -> list[str]:
    """Return the item references that follow from the declaration of `item`."""
    container = item if item.kind == IMPL else get_generic_parent(item)
    if container is not None and container.kind == IMPL and _is_ignored_derive(container):
        return []
    references: dict[str, None] = {}
    _add_type(mk_tuple(tuple(_get_declared_types(item))), item.crate, references, set())
    for declaration in [item, *(get_members(item) if item.kind == ENUM else [])]:
        for path in get_signature(declaration).paths:
            if path.res == RES_DEF and path.item is not None and path.item.kind == TYPE_ALIAS:
                _add_item(path.item, item.crate, references)
    reference_list = list(references) + _collect_interface_references(item)
    if container is not None and container.kind == TRAIT:
        reference_list.append(container.path)
    if container is not None and container.kind == IMPL and not _is_inherent_member(item, container):
        reference_list.append(LIVE_IF_PREFIX + " ".join(_get_liveness_conditions(item, container)))
    elif container is not None and item.kind == ASSOC_TYPE:
        reference_list.append(LIVE_IF_PREFIX + container.path)
    elif _is_root(item):
        reference_list.append(LIVE_IF_PREFIX)
    else:
        reference_list.append(REPORTABLE_PREFIX + item.path)
        if container is not None and (item.kind == CONST or get_signature(item).is_const):
            reference_list.append(f"{LIVE_IF_PREFIX}::{item.name}")
    if item.kind == STRUCT or item.kind == ENUM:
        reference_list.extend([REPORTABLE_PREFIX + component for component in _get_reportable_members(item)])
    return reference_list


def _collect_interface_references(item: Def) -> list[str]:
    if get_visibility_scope(item) is not None:
        return []
    components = collect_local_items(_get_declared_types(item, True), item.crate)
    references = [INTERFACE_PREFIX + other.path for other in components if get_visibility_scope(other) is None]
    if item.kind == IMPL:
        self_ty, trait_ref = get_type_of(item), get_impl_trait_ref(item)
        while self_ty.kind == REF:
            self_ty = self_ty.args[1]
        heads = [self_ty.args[1].item if self_ty.kind == DYN and len(self_ty.args) > 1 else self_ty.item]
        heads += [] if trait_ref is None else [trait_ref.item]
        paths = [head.path for head in heads if head is not None and head.crate is item.crate]
        references.append(IMPL_HEADER_PREFIX + " ".join(paths))
    return references


def collect_local_items(types: list[Ty], crate: Crate) -> list[Def]:
    """Return the ADTs and traits of `crate` that occur in `types`."""
    items: dict[Def, None] = {}
    visited: set[Ty] = set()
    pending = types.copy()
    while pending:
        ty = pending.pop()
        if ty.crate_bits & crate.bit and ty not in visited:
            visited.add(ty)
            pending.extend(ty.args)
            item = ty.item if ty.item is None or ty.owner.kind != ASSOC_TYPE else ty.owner.parent
            if item is not None and item.crate is crate and item.kind in (STRUCT, ENUM, UNION, TRAIT):
                items[item] = None
    return list(items)


def _get_liveness_conditions(item: Def, impl: Def) -> list[str]:
    """Return the paths that make `item` of a trait `impl` live: its self type and, if the trait is local, the trait's
    item.
    """
    self_ty = get_type_of(impl)
    trait_ref = get_impl_trait_ref(impl)
    conditions = [self_ty.item if self_ty.kind == ADT else None]
    if trait_ref is not None:
        conditions.append(
            trait_ref.owner if item is impl else find_member(trait_ref.owner, item.name, item.kind == ASSOC_TYPE)
        )
    return [condition.path for condition in conditions if condition is not None and condition.crate is item.crate]


def _is_exported(item: Def) -> bool:
    """Return whether `item` is exported without a re-export: its whole path is public."""
    parent = item.parent
    if parent is None:
        return True
    if parent.kind == TRAIT:
        return _is_exported(parent)
    if item.kind == BLOCK or get_visibility_scope(item) is not None:
        return False
    owner = get_type_of(parent).item if parent.kind == IMPL else parent
    return owner is None or _is_exported(owner)


def _is_root(item: Def) -> bool:
    if (
        item.kind not in _REPORTABLE_KINDS
        or item.name == "main"
        or item.name.startswith("_")
        or not item.name
        or _is_exported(item)
    ):
        return True
    return any(attr.name in _ENTRY_POINTS for attr in get_attributes(item)) or is_lint_allowed("dead_code", item)


def _get_reportable_members(item: Def) -> list[str]:
    adt_def = get_adt_def(item)
    has_fixed_layout = adt_def.repr.is_c or adt_def.repr.is_transparent or adt_def.repr.int_type is not None
    if has_fixed_layout or item.name.startswith("_") or (adt_def.is_enum and _is_exported(item)):
        return []
    reportable: list[str] = []
    for variant in adt_def.variants:
        if variant.name.startswith("_"):
            continue
        if adt_def.is_enum:
            reportable.append(variant.item.path + "!")
        for field, declaration in zip(variant.fields, get_signature(variant.item).fields, strict=True):
            is_marker = field.ty is TY_UNIT or PHANTOM_DATA.is_adt_of(field.ty) or field.name.startswith("_")
            is_marker = is_marker or (variant.form != FORM_NAMED and _may_be_zero_sized(field.ty))
            is_public = adt_def.is_struct and field.visibility_scope is None and _is_exported(item)
            if not (is_marker or is_public or any(attr.name in LEVELS for attr in declaration.attrs)):
                reportable.append(f"{variant.item.path}.{field.index}")
    return reportable


def _add_item(item: Def, crate: Crate, references: dict[str, None]) -> None:
    if item.crate is not crate or item.path in references:
        return
    references[item.path] = None
    if item.kind == VARIANT and item.parent is not None:
        references[item.parent.path] = None
    elif item.kind == ANON_CONST:
        references.update(
            {f"::{token.text}": None for token in get_item_syntax(get_item_data(item)).tokens if token.kind == IDENT}
        )
        try:
            for referenced in resolve_body(item).referenced_items:
                _add_item(referenced, crate, references)
        except AlreadyReportedError:
            pass


def _add_type(ty: Ty, crate: Crate, references: dict[str, None], visited: set[Ty]) -> None:
    if ty.crate_bits & crate.bit and ty not in visited:
        visited.add(ty)
        if ty.item is not None:
            _add_item(ty.owner, crate, references)
        for arg in ty.args:
            _add_type(arg, crate, references, visited)


def _get_declared_types(item: Def, is_public_only: bool = False) -> list[Ty]:
    kind = item.kind
    if kind not in _REPORTABLE_KINDS and kind not in (IMPL, ASSOC_TYPE):
        return []
    types = [predicate for predicate, _ in get_own_predicates(item)]
    types.extend([get_param_default(item, param.index) for param in get_generics(item).own_params if param.has_default])
    if kind == FN:
        types.append(get_fn_sig(item))
        for opaque in get_signature(item).opaques:
            types.extend([] if opaque.item is None else get_item_bounds(opaque.item))
    elif kind == STRUCT or kind == ENUM or kind == UNION:
        for variant in get_adt_def(item).variants:
            types.extend(
                [
                    variant.discriminant or TY_UNIT,
                    *[field.ty for field in variant.fields if not is_public_only or field.visibility_scope is None],
                ]
            )
    elif kind == ASSOC_TYPE and get_signature(item).ty is None:
        types.extend(get_item_bounds(item))
    elif kind == TRAIT:
        types.extend(get_super_predicates(item))
    else:
        types.append((get_impl_trait_ref(item) if kind == IMPL else None) or get_type_of(item))
    return types


def _is_inherent_member(item: Def, container: Def) -> bool:
    return item is not container and container.kind == IMPL and get_signature(container).trait is None


def _is_ignored_derive(impl: Def) -> bool:
    """Return whether `impl` is a derived `Clone` or `Debug`, whose reads of fields do not count as uses."""
    trait_ref = get_impl_trait_ref(impl)
    if trait_ref is None or trait_ref.owner.name not in ("Clone", "Debug"):
        return False
    return get_attribute(impl, "automatically_derived") is not None


def _may_be_zero_sized(ty: Ty, depth: int = 8) -> bool:
    if ty.flags & HAS_PARAM:
        return ty.kind != REF and ty.kind != PTR
    if ty.kind == TUPLE or ty.kind == ARRAY:
        return (
            all(_may_be_zero_sized(component, depth) for component in ty.args)
            if ty.kind == TUPLE
            else ty.args[1].value == 0
        )
    if ty.kind != ADT or depth == 0:
        return False
    variants = get_adt_def(ty.owner).variants
    fields = [subst(field.ty, ty.args) for variant in variants for field in variant.fields]
    return len(variants) <= 1 and all(_may_be_zero_sized(field, depth - 1) for field in fields)
