"""Narrow reads of an ADT's fields.

A caller of `get_adt_def` depends on every field. A caller of a *view* depends only on the view's value, so adding a
field to a struct does not invalidate the bodies that merely hold, move or drop it.
"""

from __future__ import annotations

from typing import Final, Generic, TypeVar, final

from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import ENUM, Def
from rbuild.compiler.model.diagnostic import AlreadyReportedError, UnsupportedError
from rbuild.compiler.query.derived_inputs import DerivedInputKind
from rbuild.compiler.query.engine import Query, QueryDepthError, begin_tracking, end_tracking
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.resolve.api import get_members
from rbuild.compiler.resolve.metadata.registry import find_def_by_path, format_input_key, is_module_level
from rbuild.compiler.types.lower.items import FieldDef, get_adt_def
from rbuild.compiler.types.ty.fold import get_stable_hash
from rbuild.compiler.types.ty.kinds import FLOAT, HAS_PARAM, HAS_RE_PARAM, Ty

V = TypeVar("V")


class AdtView(DerivedInputKind, Generic[V]):
    """A property of an ADT. The key of its input is the ADT's path, `|`, and an argument."""

    def compute_value(self, adt: Def, argument: str) -> V:
        raise NotImplementedError

    def serialize_value(self, value: V) -> str:
        """Return a text that covers everything that a caller may use of `value`."""
        raise NotImplementedError

    def get_value(self, adt: Def, argument: str) -> V:
        if not self.try_record_view(adt, argument):
            return self.compute_value(adt, argument)
        outer = begin_tracking(None)
        try:
            return self.compute_value(adt, argument)
        finally:
            end_tracking(outer)

    def try_record_view(self, adt: Def, argument: str) -> bool:
        # A block item depends on its whole body anyway.
        return (
            adt.crate.origin == WORKSPACE
            and is_module_level(adt)
            and self.try_record_dependency(adt.path + "|" + argument)
        )

    def derive_fingerprint(self, key: str) -> str | None:
        path, _, argument = key.partition("|")
        adt = find_def_by_path(path)
        if adt is None or not is_module_level(adt):
            return None
        try:
            return fingerprint_text(self.serialize_value(self.compute_value(adt, argument)))
        except (AlreadyReportedError, UnsupportedError, QueryDepthError):
            return None

    def describe(self, key: str) -> str:
        return f"the fields of `{format_input_key(key)}`"


def count_variants(adt: Def) -> int:
    return len(get_members(adt)) if adt.kind == ENUM else 1


def get_variant_item(adt: Def, variant: int) -> Def:
    return get_members(adt)[variant] if adt.kind == ENUM else adt


def find_field(adt: Def, name: str) -> FieldDef | None:
    """Return the field `name` of the struct or union `adt`. Its `span` must not be used."""
    return _FIELD_BY_NAME.get_value(adt, name)


def get_field(adt: Def, variant: int, index: int) -> FieldDef:
    """Return the field at `index` of a variant of `adt`. Its `span` must not be used."""
    if adt.crate.origin != WORKSPACE:
        return get_adt_def(adt).variants[variant].fields[index]
    field = _FIELD_BY_INDEX.get_value(adt, f"{variant} {index}")
    assert field is not None
    return field


def get_nonscalar_field_types(adt: Def) -> list[Ty]:
    """Return the distinct field types of `adt` other than numbers, `bool` and `char`, which implement every auto trait,
    are inhabited, and contain no other type.
    """
    return _NONSCALAR_TYPES.get_value(adt, "")


def get_generic_field_types(adt: Def) -> list[Ty]:
    """Return the distinct field types of `adt` that mention one of its parameters."""
    return _GENERIC_TYPES.get_value(adt, "")


def list_field_types_untracked(adt: Def) -> list[Ty]:
    """Return `get_nonscalar_field_types`. The caller must then call that function or `record_field_type_dependency`."""
    outer = begin_tracking(None)
    try:
        return _FIELD_TYPES_QUERY.get(adt)
    except AlreadyReportedError:
        return []
    finally:
        end_tracking(outer)


def record_field_type_dependency(adt: Def, ty: Ty) -> None:
    """Record a dependency on the fact that `adt` has a field of type `ty`."""
    _HAS_FIELD_TYPE.get_value(adt, get_stable_hash(ty))


@final
class _FieldTypesQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        fields = [field for variant in get_adt_def(key).variants for field in variant.fields]
        return list({field.ty: None for field in fields if field.ty.kind > FLOAT})


@final
class _FieldTypesView(AdtView[list[Ty]]):
    def __init__(self, tag: str, required_flags: int) -> None:
        super().__init__(tag)
        self.required_flags: Final = required_flags

    def compute_value(self, adt: Def, argument: str) -> list[Ty]:
        types = _FIELD_TYPES_QUERY.get(adt)
        return [ty for ty in types if ty.flags & self.required_flags] if self.required_flags else types

    def serialize_value(self, value: list[Ty]) -> str:
        return " ".join([get_stable_hash(ty) for ty in value])


@final
class _HasFieldTypeView(AdtView[bool]):
    def compute_value(self, adt: Def, argument: str) -> bool:
        return argument in [get_stable_hash(ty) for ty in _FIELD_TYPES_QUERY.get(adt)]

    def serialize_value(self, value: bool) -> str:
        return str(value)


@final
class _FieldView(AdtView[FieldDef | None]):
    def compute_value(self, adt: Def, argument: str) -> FieldDef | None:
        variants = get_adt_def(adt).variants
        if self is _FIELD_BY_NAME:
            return variants[0].fields_by_name.get(argument)
        variant_text, _, index_text = argument.partition(" ")
        variant, index = int(variant_text), int(index_text)
        fields = variants[variant].fields if variant < len(variants) else []
        return fields[index] if index < len(fields) else None

    def serialize_value(self, value: FieldDef | None) -> str:
        if value is None:
            return ""
        attribute_texts = [token.text for attr in value.attrs for token in attr.tokens]
        return f"{value.name} {value.index} {get_stable_hash(value.ty)} {value.visibility_scope} {attribute_texts}"


_FIELD_TYPES_QUERY: Final = _FieldTypesQuery()
_NONSCALAR_TYPES: Final = _FieldTypesView("field types", 0)
_GENERIC_TYPES: Final = _FieldTypesView("generic field types", HAS_PARAM | HAS_RE_PARAM)
_HAS_FIELD_TYPE: Final = _HasFieldTypeView("field type")
_FIELD_BY_NAME: Final = _FieldView("field")
_FIELD_BY_INDEX: Final = _FieldView("field index")
