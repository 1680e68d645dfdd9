"""The built-in derives. Each expands to the tokens of one impl, whose method accesses the fields directly."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.cfg import configure_attributes, find_attribute
from rbuild.compiler.expand.quote import escape_identifier, quote_tokens
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import ENUM, UNION
from rbuild.compiler.syntax.ast import FORM_NAMED, Attr, Signature
from rbuild.compiler.syntax.cursor import parse_attribute_range
from rbuild.compiler.syntax.item_tree import get_angle_depth_delta
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.literals import INT_SUFFIXES, quote_string
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import CLOSE, IDENT, LIFETIME, ParseError, Token, find_token_tree_end

# derive -> the trait's path in core, and the one method that the impl has
BUILTIN_DERIVES: Final = {
    "Clone": ("clone::Clone", "clone"),
    "Copy": ("marker::Copy", ""),
    "Debug": ("fmt::Debug", "fmt"),
    "Default": ("default::Default", "default"),
    "Eq": ("cmp::Eq", ""),
    "Hash": ("hash::Hash", "hash"),
    "Ord": ("cmp::Ord", "cmp"),
    "PartialEq": ("cmp::PartialEq", "eq"),
    "PartialOrd": ("cmp::PartialOrd", "partial_cmp"),
}


@final
class _VariantInfo:
    """An enum variant or a struct. Fields are named as in `Self { 0: .. }`, which is valid for every struct form."""

    def __init__(self, name: str, path: str, signature: Signature, crate: Crate) -> None:
        self.name: Final = name
        self.path: Final = path
        self.form: Final = signature.form
        self.is_default = False
        self.fields: Final[list[str]] = []
        for field in signature.fields:
            if configure_attributes(field.attrs, crate) is not None:
                self.fields.append(field.name or str(len(self.fields)))

    def format_constructor(self, values: list[str]) -> str:
        pairs = [f"{escape_identifier(name)}: {values[index]}" for index, name in enumerate(self.fields)]
        return f"{self.path} {{ {', '.join(pairs)} }}"

    def make_binding_names(self, prefix: str) -> list[str]:
        return [f"__{prefix}{index}" for index in range(len(self.fields))]


def expand_builtin_derive(
    trait_name: str, item: ItemSyntax, attrs: list[Attr], crate: Crate, core: Crate, span: int, is_copy: bool
) -> list[Token]:
    """Return the tokens of the impl of `trait_name` for `item`. `is_copy` is true if `Copy` is also derived."""
    return _DeriveExpander(trait_name, item, attrs, crate, is_copy).expand(core, span)


@final
class _DeriveExpander:
    def __init__(self, trait_name: str, item: ItemSyntax, attrs: list[Attr], crate: Crate, is_copy: bool) -> None:
        self.trait_name: Final = trait_name
        self.item: Final = item
        self.crate: Final = crate
        self.is_enum: Final = item.kind == ENUM
        self.is_copy = is_copy
        self.is_packed = False
        self.discriminant_type = ""
        for hint in [hint for attr in attrs if attr.name == "repr" for hint in attr.args]:
            self.is_packed = self.is_packed or hint.name == "packed"
            if hint.name in INT_SUFFIXES:
                self.discriminant_type = hint.name
        self.splices: Final[list[list[Token]]] = []
        self.variants: Final[list[_VariantInfo]] = []
        item_signature = create_header_parser(item).parse_signature(
            item, []
        )  # also for an enum: the expansion assumes a valid header
        if not self.is_enum:
            self.variants.append(_VariantInfo(item.name, "Self", item_signature, crate))
        for child in item.children:
            child_attrs = configure_attributes(
                parse_attribute_range(child.tokens, child.start, child.visibility_start), crate
            )
            if child_attrs is not None:
                signature = create_header_parser(child).parse_signature(child, [])
                self.variants.append(
                    _VariantInfo(child.name, "Self::" + escape_identifier(child.name), signature, crate)
                )
                self.variants[-1].is_default = find_attribute(child_attrs, "default") is not None

    def expand(self, core: Crate, span: int) -> list[Token]:
        header = self._generate_impl_header()
        return quote_tokens(
            f"#[automatically_derived] {header} {{ {self._generate_method(span)} }}", core, span, self.splices
        )

    def _add_splice(self, tokens: list[Token]) -> str:
        self.splices.append(tokens)
        return f" ${len(self.splices) - 1} "

    def _generate_impl_header(self) -> str:
        trait = "$crate::" + BUILTIN_DERIVES[self.trait_name][0]
        bound = trait + " + $crate::marker::Copy" if self.is_packed or self.item.kind == UNION else trait
        if self.trait_name == "Default" and self.is_enum:
            bound = ""
        declarations: list[str] = []
        arguments: list[str] = []
        type_params: list[str] = []
        params, generics_end = self._parse_generic_params()
        for param in params:
            first = 0
            while param[first].kind > LIFETIME:
                first = find_token_tree_end(param, first)
            if configure_attributes(parse_attribute_range(param, 0, first), self.crate) is None:
                continue
            is_type = param[first].kind == IDENT
            name = param[first + 1] if param[first].word == "const" else param[first]
            declaration = self._add_splice(param)
            if is_type:
                type_params.append(name.text)
                has_trailing_separator = param[-1].word == ":" or param[-1].word == "+"
                if bound:
                    declaration += ("" if has_trailing_separator else ":" if param[-1] is name else "+") + " " + bound
            declarations.append(declaration)
            arguments.append(self._add_splice([name]))
        self.is_copy = self.is_copy and not type_params
        predicates = [
            f"{path}: {bound}," for path in self._collect_associated_types(type_params, generics_end) if bound
        ]
        self_type = self._add_splice([self.item.tokens[self.item.name_index]])
        if arguments:
            self_type += f"<{', '.join(arguments)}>"
        where = f"where {' '.join(predicates)} {self._add_splice(self._get_where_clause_tokens(generics_end))}"
        return f"impl<{', '.join(declarations)}> {trait} for {self_type} {where}"

    def _parse_generic_params(self) -> tuple[list[list[Token]], int]:
        """Return the tokens of each generic parameter without its default, and the index after the parameter list."""
        tokens = self.item.tokens
        index = self.item.name_index + 1
        params: list[list[Token]] = []
        if tokens[index].word != "<":
            return params, index
        index += 1
        angle_depth = 1
        current: list[Token] = []
        in_default = False
        while angle_depth > 0:
            token = tokens[index]
            end = find_token_tree_end(tokens, index)
            angle_depth += get_angle_depth_delta(token)
            if angle_depth <= 0 or (angle_depth == 1 and token.word == ","):
                if token.word == ">>" and not in_default:
                    current.append(Token(token.kind, ">", token.span, token.context))
                if current:
                    params.append(current)
                current = []
                in_default = False
            elif angle_depth == 1 and token.word == "=":
                in_default = True
            elif not in_default:
                current.extend(tokens[index:end])
            index = end
        return params, index

    def _get_where_clause_tokens(self, index: int) -> list[Token]:
        item = self.item
        tokens = item.tokens
        if tokens[index].word == "(":
            index = find_token_tree_end(tokens, index)
        if tokens[index].word != "where":
            return []
        end = index
        while find_token_tree_end(tokens, end) < item.end:
            end = find_token_tree_end(tokens, end)
        return tokens[index + 1 : end]

    def _collect_associated_types(self, type_params: list[str], start: int) -> list[str]:
        """Return the projections such as `T::Item` in field types, which also need the trait bound."""
        tokens = self.item.tokens
        if not type_params:
            return []
        projections: dict[str, list[Token]] = {}
        declared_names = {
            "'static",
            *[token.text for token in tokens[self.item.name_index : start]],
        }  # excludes `for<..>` lifetimes
        skipped_until = 0
        where_clause_token_ids = {id(token) for token in self._get_where_clause_tokens(start)}
        for index in range(start, self.item.end - 3):
            token = tokens[index]
            if index < skipped_until:
                continue
            if token.word == "#":
                skipped_until = (
                    _find_member_end(tokens, index)
                    if self._is_cfg_disabled(index)
                    else find_token_tree_end(tokens, index + 1)
                )
            if token.kind == IDENT and tokens[index + 1].word == "::" and token.text in type_params:
                if (
                    tokens[index - 1].word != "::"
                    and tokens[index + 3].word != "::"
                    and id(token) not in where_clause_token_ids
                ):
                    path = _extract_projection_path(tokens, index)
                    if declared_names.issuperset([part.text for part in path if part.kind == LIFETIME]):
                        projections.setdefault(" ".join([part.text for part in path]), path)
        return [self._add_splice(path) for path in projections.values()]

    def _is_cfg_disabled(self, attribute_index: int) -> bool:
        tokens = self.item.tokens
        return (
            configure_attributes(
                parse_attribute_range(tokens, attribute_index, find_token_tree_end(tokens, attribute_index + 1)),
                self.crate,
            )
            is None
        )

    def _generate_method(self, span: int) -> str:
        name = self.trait_name
        if name == "Clone":
            return f"#[inline] fn clone(&self) -> Self {{ {self._generate_clone_body()} }}"
        if name == "Copy" or name == "Eq":
            return ""
        if self.item.kind == UNION:
            raise ParseError("this trait cannot be derived for unions", span)
        if name == "Debug":
            return f"fn fmt(&self, __f: &mut $crate::fmt::Formatter<'_>) -> $crate::fmt::Result {{ {self._generate_debug_body()} }}"
        if name == "Default":
            return f"fn default() -> Self {{ {self._generate_default_body(span)} }}"
        if name == "Hash":
            return f"fn hash<__H: $crate::hash::Hasher>(&self, __state: &mut __H) {{ {self._generate_hash_body()} }}"
        if name == "PartialEq":
            return f"#[inline] fn eq(&self, __other: &Self) -> $crate::primitive::bool {{ {self._generate_eq_body()} }}"
        ordering = "$crate::cmp::Ordering"
        if name == "Ord":
            body = self._generate_cmp_body("$crate::cmp::Ord::cmp", f"{ordering}::Equal")
            return f"fn cmp(&self, __other: &Self) -> {ordering} {{ {body} }}"
        body = self._generate_cmp_body(
            "$crate::cmp::PartialOrd::partial_cmp", f"$crate::option::Option::Some({ordering}::Equal)"
        )
        return f"fn partial_cmp(&self, __other: &Self) -> $crate::option::Option<{ordering}> {{ {body} }}"

    def _format_field_references(self, variant: _VariantInfo, receiver: str) -> list[str]:
        """Return a reference expression for each field of `receiver`, which is `self` or `__other`."""
        if self.is_enum:
            return variant.make_binding_names(receiver)
        places = [f"{receiver}.{escape_identifier(name)}" for name in variant.fields]
        return [f"&{{{place}}}" if self.is_packed else "&" + place for place in places]

    def _generate_match_on_self(self, arm_bodies: list[str]) -> str:
        if not self.is_enum:
            return arm_bodies[0]
        arms = [
            f"{variant.format_constructor(variant.make_binding_names('self'))} => {arm_bodies[index]},"
            for index, variant in enumerate(self.variants)
        ]
        return f"match self {{ {' '.join(arms)} }}" if arms else "match *self {}"

    def _generate_match_on_pair(self, arm_bodies: list[str], fallback_body: str) -> str:
        """Generate a match on `(self, __other)` for an enum whose discriminants are known to be equal."""
        arms: list[str] = []
        for index, variant in enumerate(self.variants):
            if variant.fields:
                patterns = f"{variant.format_constructor(variant.make_binding_names('self'))}, {variant.format_constructor(variant.make_binding_names('__other'))}"
                arms.append(f"({patterns}) => {arm_bodies[index]},")
        if len(self.variants) > 1:
            arms.append(f"_ => {fallback_body},")
        return f"match (self, __other) {{ {' '.join(arms)} }}"

    def _format_discriminant(self, receiver: str) -> str:
        value = f"$crate::intrinsics::discriminant_value({receiver})"
        if self.discriminant_type.endswith("128"):  # too wide for the intrinsic; `repr` puts it at offset 0
            return f"(unsafe {{ *({receiver} as *const Self as *const $crate::primitive::{self.discriminant_type}) }})"
        return f"({value} as $crate::primitive::{self.discriminant_type})" if self.discriminant_type else value

    def _has_fields(self) -> bool:
        return True in [len(variant.fields) > 0 for variant in self.variants]

    def _generate_clone_body(self) -> str:
        if self.is_copy or self.item.kind == UNION:
            return "*self"
        arm_bodies: list[str] = []
        for variant in self.variants:
            arm_bodies.append(
                variant.format_constructor(
                    [
                        f"$crate::clone::Clone::clone({reference})"
                        for reference in self._format_field_references(variant, "self")
                    ]
                )
            )
        return self._generate_match_on_self(arm_bodies)

    def _generate_debug_body(self) -> str:
        if self.is_enum and not self._has_fields() and self.variants:
            return f"__f.write_str({self._generate_match_on_self([quote_string(variant.name) for variant in self.variants])})"
        arm_bodies: list[str] = []
        for variant in self.variants:
            name = quote_string(variant.name)
            references = self._format_field_references(variant, "self")
            if references and not self.is_enum:
                references[-1] = "&" + references[-1]  # the last field may be unsized
            values = f"&[{', '.join(references)}]"
            if not references:
                arm_bodies.append(f"__f.write_str({name})")
            elif variant.form == FORM_NAMED:
                arm_bodies.append(f"__f.__debug_struct({name}, {quote_string(' '.join(variant.fields))}, {values})")
            else:
                arm_bodies.append(f"__f.__debug_tuple({name}, {values})")
        return self._generate_match_on_self(arm_bodies)

    def _generate_default_body(self, span: int) -> str:
        if not self.is_enum:
            return self.variants[0].format_constructor(
                ["$crate::default::Default::default()"] * len(self.variants[0].fields)
            )
        default_variants = [variant for variant in self.variants if variant.is_default]
        if not default_variants:
            raise ParseError("`#[derive(Default)]` on enum with no `#[default]`", span, "E0665")
        if len(default_variants) > 1:
            raise ParseError("multiple declared defaults", span)
        if default_variants[0].fields:
            raise ParseError("the `#[default]` attribute may only be used on unit enum variants", span)
        return default_variants[0].format_constructor([])

    def _generate_hash_body(self) -> str:
        arm_bodies: list[str] = []
        for variant in self.variants:
            calls = [
                f"$crate::hash::Hash::hash({reference}, __state);"
                for reference in self._format_field_references(variant, "self")
            ]
            arm_bodies.append(f"{{ {' '.join(calls)} }}")
        tag = (
            f"$crate::hash::Hash::hash(&{self._format_discriminant('self')}, __state);"
            if len(self.variants) > 1
            else ""
        )
        return tag + self._generate_match_on_self(arm_bodies) if self._has_fields() else tag

    def _generate_eq_body(self) -> str:
        arm_bodies: list[str] = []
        for variant in self.variants:
            other_references = self._format_field_references(variant, "__other")
            comparisons = [
                f"{_dereference(reference)} == {_dereference(other_references[index])}"
                for index, reference in enumerate(self._format_field_references(variant, "self"))
            ]
            arm_bodies.append(" && ".join(comparisons) or "true")
        if not self.is_enum:
            return arm_bodies[0]
        comparisons = (
            [f"{self._format_discriminant('self')} == {self._format_discriminant('__other')}"]
            if len(self.variants) > 1
            else []
        )
        if self._has_fields():
            comparisons.append(self._generate_match_on_pair(arm_bodies, "true"))
        return " && ".join(comparisons) or "true"

    def _generate_cmp_body(self, compare: str, equal: str) -> str:
        arm_bodies: list[str] = []
        for variant in self.variants:
            other_references = self._format_field_references(variant, "__other")
            comparisons = [
                f"{compare}({reference}, {other_references[index]})"
                for index, reference in enumerate(self._format_field_references(variant, "self"))
            ]
            early_returns = [
                f"match {comparison} {{ {equal} => {{}} __order => return __order }}" for comparison in comparisons[:-1]
            ]
            arm_bodies.append(f"{{ {' '.join(early_returns)} {comparisons[-1] if comparisons else equal} }}")
        if not self.is_enum:
            return arm_bodies[0]
        discriminant_comparison = (
            f"{compare}(&{self._format_discriminant('self')}, &{self._format_discriminant('__other')})"
        )
        return (
            self._generate_match_on_pair(arm_bodies, discriminant_comparison)
            if self._has_fields()
            else discriminant_comparison
        )


def _dereference(reference: str) -> str:
    return f"({reference[1:]})" if reference.startswith("&") else "*" + reference


def _find_member_end(tokens: list[Token], index: int) -> int:
    """Return the end index of the field or variant that starts at `index`."""
    angle_depth = 0
    while tokens[index].kind != CLOSE and (angle_depth > 0 or tokens[index].word != ","):
        angle_depth += get_angle_depth_delta(tokens[index])
        index = find_token_tree_end(tokens, index)
    return index


def _extract_projection_path(tokens: list[Token], start: int) -> list[Token]:
    """Return the tokens of the path `T::Name` at `start`, including its generic arguments."""
    end = start + 3
    angle_depth = 0
    while angle_depth > 0 or (end == start + 3 and tokens[end].word == "<"):
        angle_depth += get_angle_depth_delta(tokens[end])
        end = find_token_tree_end(tokens, end)
    last = tokens[end - 1]
    return [*tokens[start : end - 1], Token(last.kind, ">", last.span, last.context) if angle_depth < 0 else last]
