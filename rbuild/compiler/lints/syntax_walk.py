"""Lists the parts of a type or a pattern, for the lints that inspect its syntax."""

from __future__ import annotations

from rbuild.compiler.syntax import ast


def list_nested_types(types: list[ast.Type], enters_binders: bool) -> list[ast.Type]:
    """Return `types` and every type inside them. Unless `enters_binders`, `fn(..)` and `Fn(..)` are not entered."""
    nested = types.copy()
    for ty in nested:
        if isinstance(ty, ast.RefType | ast.PtrType):
            nested.append(ty.pointee)
        elif isinstance(ty, ast.SliceType):
            nested.append(ty.element)
        elif isinstance(ty, ast.ArrayType):
            nested.extend([ty.element, ty.length])
        elif isinstance(ty, ast.TupleType):
            nested.extend(ty.elements)
        elif isinstance(ty, ast.FnType):
            nested.extend([*ty.inputs, ty.output] if enters_binders else [])
        elif isinstance(ty, ast.PathType) and ty.path.qself is not None:
            nested.append(ty.path.qself)
        for args in _list_generic_args(ty):
            if enters_binders or not args.parenthesized:
                nested.extend(args.types)
                for constraint in args.constraints:
                    nested.append(constraint.ty or ast.DynType(constraint.bounds, args.span))
    return nested


def list_lifetimes(types: list[ast.Type], enters_binders: bool) -> list[ast.Lifetime]:
    lifetimes: list[ast.Lifetime] = []
    for ty in list_nested_types(types, enters_binders):
        if isinstance(ty, ast.RefType):
            lifetimes.append(ty.lifetime)
        elif isinstance(ty, ast.DynType | ast.ImplType):
            lifetimes.extend([bound.lifetime for bound in ty.bounds if bound.lifetime is not None])
        for args in _list_generic_args(ty):
            lifetimes.extend(args.lifetimes)
    return lifetimes


def _list_generic_args(ty: ast.Type) -> list[ast.GenericArgs]:
    paths = [ty.path] if isinstance(ty, ast.PathType) else []
    if isinstance(ty, ast.DynType | ast.ImplType):
        paths = [bound.path for bound in ty.bounds if bound.path is not None]
    return [segment.args for path in paths for segment in path.segments if segment.args is not None]


def list_subpatterns(pat: ast.Pat) -> list[tuple[str, ast.Pat]]:
    """Return the direct subpatterns of `pat`, each with a name for the field that it matches, or "" for the whole."""
    if isinstance(pat, ast.TuplePat | ast.TupleStructPat):
        variant = pat.path.segments[-1].name if isinstance(pat, ast.TupleStructPat) else ""
        count = len(pat.elements)
        return [
            (f"{variant}.{index - count if 0 <= pat.rest <= index else index}", element)
            for index, element in enumerate(pat.elements)
        ]
    if isinstance(pat, ast.StructPat):
        return [(f"{pat.path.segments[-1].name}.{field.name}", field.pat) for field in pat.fields]
    if isinstance(pat, ast.SlicePat):
        elements = [*pat.prefix, *([] if pat.rest is None else [pat.rest]), *pat.suffix]
        return [(f"[{index} of {len(elements)}]", element) for index, element in enumerate(elements)]
    if isinstance(pat, ast.OrPat):
        return [("", alternative) for alternative in pat.alternatives]
    inner = pat.pat if isinstance(pat, ast.RefPat) else pat.subpattern if isinstance(pat, ast.BindingPat) else None
    return [] if inner is None else [("", inner)]
