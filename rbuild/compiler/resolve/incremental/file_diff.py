"""Matches the items of a file's new version with its declarations. One whose tokens are unchanged is retained."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import CONST, FN, STATIC
from rbuild.compiler.resolve.metadata.declarations import Declaration, DeclarationList
from rbuild.compiler.resolve.metadata.model import ItemData
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import DOC, Token


@final
class DeclarationDiff:
    """The declarations to retract and to collect. The added ones are already in their lists."""

    def __init__(self) -> None:
        self.removed: Final[list[Declaration]] = []
        self.added: Final[list[Declaration]] = []
        self.containers: Final[list[ItemData]] = []  # retained items whose bodies contain a difference
        # The old and new versions of functions, constants, statics and disabled items whose attributes are unchanged.
        self.edited_in_place: Final[set[Declaration]] = set()

    def replace_declaration(self, declaration: Declaration) -> None:
        """Collect `declaration` again from the same tokens."""
        siblings = declaration.parent
        assert siblings is not None
        replacement = Declaration(declaration.tree, siblings, declaration.syntax, declaration.index)
        siblings.declarations[declaration.index] = replacement
        self.removed.append(declaration)
        self.added.append(replacement)

    def merge_list(self, children: DeclarationList, new: ItemSyntax) -> None:
        """Update `children` and their syntax to `new`, a later version of `children.syntax`."""
        change_count = len(self.removed) + len(self.added)
        unmatched = {_get_first_span(declaration.syntax): declaration for declaration in children.declarations}
        declarations: list[Declaration] = []
        last_retained = -1  # a moved item is not retained, since its textual macro scope and its order change
        for index, syntax in enumerate(new.children):
            old = unmatched.get(_get_first_span(syntax))
            if old is not None and old.index > last_retained and self._try_retain(old, syntax):
                del unmatched[_get_first_span(syntax)]
                last_retained = old.index
                old.index = index
                declarations.append(old)
                continue
            declaration = Declaration(children.owner.tree, children, syntax, index)
            declarations.append(declaration)
            self.added.append(declaration)
            if old is not None and _is_edited_in_place(old, syntax):
                self.edited_in_place.update([old, declaration])
        self.removed.extend(unmatched.values())
        children.declarations = declarations
        container = children.syntax
        container.take_tokens_from(new)
        container.children = [declaration.syntax for declaration in declarations]
        container.fingerprints[1] = ""
        if change_count != len(self.removed) + len(self.added) and isinstance(container.resolver_data, ItemData):
            self.containers.append(container.resolver_data)

    def _try_retain(self, declaration: Declaration, new: ItemSyntax) -> bool:
        old = declaration.syntax
        children = find_declaration_list(declaration, old) if old.children or new.children else None
        if children is not None:
            is_retained = (
                _are_prefixes_equal(old, old.body_start, new, new.body_start, False)
                and _are_tokens_equal(old.inner_attributes, new.inner_attributes)
                and new.has_body()
            )
            if is_retained:
                self.merge_list(children, new)
            return is_retained
        # A macro can read the doc comments of any item without a declaration list.
        if not _are_prefixes_equal(old, old.end, new, new.end, True):
            return False
        _move_item_tree(old, new)
        return True


def find_declaration_list(declaration: Declaration, syntax: ItemSyntax) -> DeclarationList | None:
    for output in declaration.outputs:
        if isinstance(output, DeclarationList) and output.syntax is syntax:
            return output
    return None


def have_same_inner_attributes(old_file: ItemSyntax, new_file: ItemSyntax) -> bool:
    return _are_tokens_equal(
        [token for token in old_file.inner_attributes if token.kind != DOC],
        [token for token in new_file.inner_attributes if token.kind != DOC],
    )


def _get_first_span(syntax: ItemSyntax) -> int:
    """Return a span that identifies the anchor of `syntax`, and so the item within its list."""
    return syntax.tokens[syntax.start].span


def _move_item_tree(old: ItemSyntax, new: ItemSyntax) -> None:
    old.take_tokens_from(new)
    for index, child in enumerate(old.children):
        _move_item_tree(child, new.children[index])


def _is_edited_in_place(declaration: Declaration, new: ItemSyntax) -> bool:
    old = declaration.syntax
    return (
        (old.kind == FN or old.kind == CONST or old.kind == STATIC or old.is_disabled)
        and not declaration.is_deferred
        and _are_prefixes_equal(old, old.header_start, new, new.header_start, False)
        and _are_tokens_equal(old.inner_attributes, new.inner_attributes)
    )


def _are_prefixes_equal(old: ItemSyntax, old_end: int, new: ItemSyntax, new_end: int, with_docs: bool) -> bool:
    """Return whether `old` and `new` have the same tokens, from their start to `old_end` and `new_end`."""
    count = old_end - old.start
    return count == new_end - new.start and _are_ranges_equal(
        old.tokens, old.start, new.tokens, new.start, count, with_docs
    )


def _are_tokens_equal(old: list[Token], new: list[Token]) -> bool:
    return len(old) == len(new) and _are_ranges_equal(old, 0, new, 0, len(old), False)


def _are_ranges_equal(
    old: list[Token], old_start: int, new: list[Token], new_start: int, count: int, with_docs: bool
) -> bool:
    for offset in range(count):
        old_token = old[old_start + offset]
        new_token = new[new_start + offset]
        if old_token.kind != new_token.kind or old_token.span != new_token.span or old_token.extent != new_token.extent:
            return False
        if (old_token.text != new_token.text or old_token.has_trailing_space != new_token.has_trailing_space) and (
            with_docs or old_token.kind != DOC
        ):
            return False
    return True
