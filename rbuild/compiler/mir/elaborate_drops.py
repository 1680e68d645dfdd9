"""Drop elaboration: each conditional drop becomes drops of exactly the initialized places, and the cleanup blocks are
built.

A place that is initialized on only some paths gets a *drop flag*. Cleanup blocks are specialized for the state at each
statement that may unwind, so unwinding alone seldom needs a flag.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.dataflow.init_states import (
    InitStates,
    build_drop_move_paths,
    get_deinitialized_mask,
    get_initialized_mask,
)
from rbuild.compiler.mir.dataflow.move_paths import BOX_CONTENTS, MovePath, make_field_key
from rbuild.compiler.mir.ir import (
    BORROW,
    BORROW_MUTABLE,
    C_ZERO_SIZED,
    CALL,
    DROP,
    DROP_REPLACE,
    FALSE,
    FIELD,
    GOTO,
    IF,
    NO_INTS,
    RESUME,
    STORAGE_DEAD,
    SUBSLICE,
    SWITCH_VARIANT,
    TRUE,
    UNWIND_ABORT,
    UNWIND_CONTINUE,
    USE,
    YIELD,
    BasicBlock,
    Body,
    Const,
    Operand,
    Place,
    ProjectionElem,
    Statement,
)
from rbuild.compiler.mir.type_queries import TypeQueries, count_fields, count_variants, make_lang_method
from rbuild.compiler.model.defs import COROUTINE, ENUM
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, TY_BOOL, TY_UNIT, mk_array, mk_const, mk_ref

_DROP_WHOLE: Final = 0
_FREE_BOX: Final = 1
_DROP_BY_VARIANT: Final = 2
# Beyond this many cleanup blocks, the rest test drop flags, which keeps their number linear in the size of the body.
_MAX_SPECIALIZED_CLEANUPS: Final = 400


@final
class _DropAction:
    def __init__(self, kind: int, place: Place, flag: Place | None) -> None:
        self.kind: Final = kind
        self.place: Final = place
        self.flag: Final = flag
        self.cases: dict[int, list[_DropAction]] | None = None  # by variant; -1 for the others


@final
class DropElaborator:
    """Elaborates the drops of one body. A YIELD gains a second target, which drops the suspended coroutine and ends in
    a YIELD without targets.
    """

    def __init__(self, body: Body, order: list[int], type_queries: TypeQueries) -> None:
        self.body: Final = body
        self.order: Final = order
        self.type_queries: Final = type_queries
        self.move_paths: Final = build_drop_move_paths(body, order)
        self.has_split_captures: Final = body.item.kind == COROUTINE and body.param_count > 0
        if self.has_split_captures:
            self._split_captures()
        self.init_states: Final = InitStates(body, order, self.move_paths)
        self.drop_flags: Final[dict[MovePath, Place]] = {}
        self.cleanup_cache: Final[dict[tuple[int, int, int], int]] = {}
        self.node_masks: Final[list[int]] = []
        for node in range(len(body.drop_locals)):
            root = self.move_paths.roots[body.drop_locals[node]]
            parent = body.drop_parents[node]
            self.node_masks.append((0 if root is None else root.mask) | (0 if parent < 0 else self.node_masks[parent]))
        self.block = body.blocks[0]

    def _split_captures(self) -> None:
        """Give each capture of a coroutine its own move path, since dropping the coroutine from inside drops its
        captures.
        """
        root = self.move_paths.track_local(1)
        captures = root.place.ty.args[-1].args
        for index in range(len(captures)):
            self.move_paths.add_child(root, index, ProjectionElem(FIELD, captures[index], index))

    def run(self) -> None:
        blocks = self.body.blocks
        original_block_count = len(blocks)
        for index in self.order:
            self._rewrite_block(blocks[index], self.init_states.maybe_init[index], self.init_states.maybe_uninit[index])
        if self.move_paths.paths:
            for index in self.order + list(range(original_block_count, len(blocks))):
                self._update_flags(blocks[index])
            span, init_at_entry = self.body.span, self.init_states.init_at_entry
            blocks[0].statements[0:0] = [
                Statement(USE, 0, flag, [TRUE if path.bit & init_at_entry else FALSE], span)
                for path, flag in self.drop_flags.items()
            ]

    def _rewrite_block(self, block: BasicBlock, maybe_init: int, maybe_uninit: int) -> None:
        statements = block.statements
        terminator, operand, values, targets, span = (
            block.terminator,
            block.operand,
            block.values,
            block.targets,
            block.span,
        )
        block.statements = []
        self.block = block
        has_move_paths = len(self.move_paths.paths) > 0
        for position in range(len(statements)):
            statement = statements[position]
            if statement.kind == DROP:
                replacement = statements[position + 1] if statement.op == DROP_REPLACE else None
                self._elaborate_drop(statement, replacement, maybe_init, maybe_uninit)
            if has_move_paths:
                deinitialized = get_deinitialized_mask(self.move_paths, statement)
                maybe_init &= ~deinitialized
                maybe_uninit |= deinitialized
            if statement.kind != DROP:
                statement.unwind = self._get_cleanup_block(statement.unwind, maybe_init, maybe_uninit)
                self.block.statements.append(statement)
                if has_move_paths:
                    initialized = get_initialized_mask(self.move_paths, statement)
                    maybe_init |= initialized
                    maybe_uninit &= ~initialized
        last = self.block
        if terminator == YIELD:
            targets = [targets[0], self._build_coroutine_drop_path(values[0], maybe_init, maybe_uninit)]
        last.terminator, last.operand, last.values, last.targets, last.span = terminator, operand, values, targets, span

    def _elaborate_drop(
        self, drop: Statement, replacement: Statement | None, maybe_init: int, maybe_uninit: int
    ) -> None:
        place = drop.operands[0]
        assert isinstance(place, Place)
        actions = self._plan_place_drop(place, maybe_init, maybe_uninit)
        mask = self.move_paths.get_affected_mask(place)
        if actions:
            if replacement is None:
                unwind = self._get_cleanup_block(drop.unwind, maybe_init & ~mask, maybe_uninit | mask)
            else:  # the new value is stored even if dropping the old one panics
                deinitialized = get_deinitialized_mask(self.move_paths, replacement)
                outer_cleanup = self._get_cleanup_block(
                    drop.unwind, maybe_init & ~deinitialized | mask, (maybe_uninit | deinitialized) & ~mask
                )
                unwind = self._build_cleanup_block([], outer_cleanup, drop.span)
                self.body.blocks[unwind].statements.append(
                    Statement(USE, 0, replacement.dest, list(replacement.operands), drop.span)
                )
            self._emit_actions(actions, unwind, drop.span)
        if mask and replacement is None:  # a marker for `_update_flags`, which removes it
            self.block.statements.append(Statement(STORAGE_DEAD, 0, None, [place.to_move()], drop.span))

    def _get_cleanup_block(self, node: int, maybe_init: int, maybe_uninit: int) -> int:
        """Return the cleanup block that performs the drops from `node` to the root of the drop tree."""
        if node < 0:
            return UNWIND_CONTINUE
        mask = self.node_masks[node]
        key = (node, maybe_init & mask, maybe_uninit & mask)
        cached_block = self.cleanup_cache.get(key)
        if cached_block is not None:
            return cached_block
        if len(self.cleanup_cache) > _MAX_SPECIALIZED_CLEANUPS and maybe_init & maybe_uninit & mask != mask:
            return self._get_cleanup_block(node, mask, mask)
        block = self._get_cleanup_block(self.body.drop_parents[node], maybe_init, maybe_uninit)
        local = self.body.drop_locals[node]
        actions = self._plan_place_drop(self.body.get_local_place(local), maybe_init, maybe_uninit)
        if actions:
            block = self._build_cleanup_block(actions, block, self.body.locals[local].span)
        self.cleanup_cache[key] = block
        return block

    def _build_cleanup_block(self, actions: list[_DropAction], next_block: int, span: int) -> int:
        saved_block = self.block
        start = self.body.new_block(True)
        self.block = self.body.blocks[start]
        self._emit_actions(actions, UNWIND_ABORT, span)
        if next_block >= 0:
            self.block.set_goto(next_block)
        else:
            self.block.terminator = RESUME
        self.block = saved_block
        return start

    def _build_coroutine_drop_path(self, node: int, maybe_init: int, maybe_uninit: int) -> int:
        body = self.body
        start = body.new_block()
        self.block = body.blocks[start]
        while node >= 0:
            local = body.drop_locals[node]
            node = body.drop_parents[node]
            actions = self._plan_place_drop(body.get_local_place(local), maybe_init, maybe_uninit)
            if actions:
                self._emit_actions(
                    actions, self._get_cleanup_block(node, maybe_init, maybe_uninit), body.locals[local].span
                )
        self.block.terminator = YIELD
        return start

    def _plan_place_drop(self, place: Place, maybe_init: int, maybe_uninit: int) -> list[_DropAction]:
        path = self.move_paths.find_exact(place)
        if path is None:
            return [_DropAction(_DROP_WHOLE, place, None)]
        actions: list[_DropAction] = []
        self._plan_path_drop(path, maybe_init, maybe_uninit, actions)
        return actions

    def _plan_path_drop(self, path: MovePath, maybe_init: int, maybe_uninit: int, actions: list[_DropAction]) -> None:
        place = path.place
        ty = place.ty
        is_split = self.has_split_captures and place.local == 1 and not place.projection
        if maybe_init & path.mask == 0 or not (is_split or self.type_queries.needs_drop(ty)):
            return
        if is_split:
            self._plan_field_drops(path, 0, maybe_init, maybe_uninit, actions)
        elif maybe_uninit & path.mask == 0 or path.children is None:
            self._plan_untracked_drop(path, _DROP_WHOLE, place, maybe_init, maybe_uninit, actions)
        elif ty.kind == ARRAY:
            self._plan_element_drops(path, maybe_init, maybe_uninit, actions)
        elif ty.kind == ADT and ty.owner.kind == ENUM:
            self._plan_variant_drops(path, maybe_init, maybe_uninit, actions)
        else:
            contents = path.get_child(BOX_CONTENTS)
            if contents is None:
                self._plan_field_drops(path, 0, maybe_init, maybe_uninit, actions)
            else:
                self._plan_path_drop(contents, maybe_init, maybe_uninit, actions)
                self._plan_untracked_drop(path, _FREE_BOX, place, maybe_init, maybe_uninit, actions)

    def _plan_untracked_drop(
        self, path: MovePath, kind: int, part: Place, maybe_init: int, maybe_uninit: int, actions: list[_DropAction]
    ) -> None:
        """Append the action for `part`, a part of `path` that has no move path of its own."""
        if maybe_init & path.bit:
            actions.append(_DropAction(kind, part, self._get_drop_flag(path) if maybe_uninit & path.bit else None))

    def _plan_field_drops(
        self, path: MovePath, variant: int, maybe_init: int, maybe_uninit: int, actions: list[_DropAction]
    ) -> None:
        ty = path.place.ty
        for index in range(count_fields(ty, variant)):
            child = path.get_child(make_field_key(variant, index))
            if child is not None:
                self._plan_path_drop(child, maybe_init, maybe_uninit, actions)
                continue
            field = self.type_queries.get_field_type(ty, variant, index)
            if self.type_queries.needs_drop(field):
                self._plan_untracked_drop(
                    path,
                    _DROP_WHOLE,
                    path.place.project_field(index, field, variant),
                    maybe_init,
                    maybe_uninit,
                    actions,
                )

    def _plan_element_drops(
        self, path: MovePath, maybe_init: int, maybe_uninit: int, actions: list[_DropAction]
    ) -> None:
        element, length = path.place.ty.args[0], path.place.ty.args[1].value
        stop = length
        for index in [*sorted(path.children or {}, reverse=True), -1]:  # in reverse, like rustc
            if index + 1 < stop:
                subslice = ProjectionElem(
                    SUBSLICE, mk_array(element, mk_const(stop - index - 1)), index + 1, length - stop
                )
                self._plan_untracked_drop(
                    path, _DROP_WHOLE, path.place.project(subslice), maybe_init, maybe_uninit, actions
                )
            child = path.get_child(index)
            if child is not None:
                self._plan_path_drop(child, maybe_init, maybe_uninit, actions)
            stop = index

    def _plan_variant_drops(
        self, path: MovePath, maybe_init: int, maybe_uninit: int, actions: list[_DropAction]
    ) -> None:
        if maybe_init & path.bit == 0:
            return
        ty = path.place.ty
        tracked_variants = {key >> 32 for key in path.children or {}}
        cases: dict[int, list[_DropAction]] = {}
        needed = False
        for variant in range(count_variants(ty)):
            case: list[_DropAction] = []
            self._plan_field_drops(path, variant, maybe_init, maybe_uninit & ~path.bit, case)
            needed = needed or len(case) > 0
            if variant in tracked_variants:
                cases[variant] = case
            elif case:
                cases[-1] = [_DropAction(_DROP_WHOLE, path.place, None)]
        if needed:
            self._plan_untracked_drop(path, _DROP_BY_VARIANT, path.place, maybe_init, maybe_uninit, actions)
            actions[-1].cases = cases

    def _get_drop_flag(self, path: MovePath) -> Place:
        flag = self.drop_flags.get(path)
        if flag is None:
            flag = self.body.new_local(TY_BOOL)
            self.drop_flags[path] = flag
            self.move_paths.roots.append(None)
        return flag

    def _emit_actions(self, actions: list[_DropAction], unwind: int, span: int) -> None:
        unwinds = [unwind] * len(actions)
        if not self.block.is_cleanup:
            for position in range(len(actions) - 2, -1, -1):
                unwinds[position] = self._build_cleanup_block([actions[position + 1]], unwinds[position + 1], span)
        for position in range(len(actions)):
            action = actions[position]
            flag = action.flag
            if action.kind == _DROP_WHOLE:
                operands: list[Operand] = [action.place] if flag is None else [action.place, flag]
                self._push_statement(Statement(DROP, 0, None, operands, span), unwinds[position])
                continue
            join_block = self.body.new_block(self.block.is_cleanup)
            if flag is not None:
                start = self.body.new_block(self.block.is_cleanup)
                self._terminate_block(IF, flag, NO_INTS, [start, join_block], span)
                self.block = self.body.blocks[start]
            if action.cases is None:
                self._emit_box_free(action.place, unwinds[position], span)
                self._terminate_block(GOTO, None, NO_INTS, [join_block], span)
            else:
                self._emit_cases(action.place, action.cases, unwinds[position], join_block, span)
            self.block = self.body.blocks[join_block]

    def _emit_cases(
        self, place: Place, cases: dict[int, list[_DropAction]], unwind: int, join_block: int, span: int
    ) -> None:
        variants = [variant for variant in cases if variant >= 0]
        keys = variants if len(variants) == count_variants(place.ty) else [*variants, -1]
        targets = [self.body.new_block(self.block.is_cleanup) for _ in keys]
        self._terminate_block(SWITCH_VARIANT, place, variants, targets, span)
        for position in range(len(keys)):
            self.block = self.body.blocks[targets[position]]
            self._emit_actions(cases.get(keys[position], []), unwind, span)
            self.block.set_goto(join_block)

    def _emit_box_free(self, box: Place, unwind: int, span: int) -> None:
        reference = self.body.new_local(mk_ref(box.ty, True))
        unit_temp = self.body.new_local(TY_UNIT)
        self.move_paths.roots.extend([None, None])
        self.block.statements.append(Statement(BORROW, BORROW_MUTABLE, reference, [box], span))
        free = Const(C_ZERO_SIZED, make_lang_method("core::ops::Drop", "drop", (box.ty,)))
        self._push_statement(Statement(CALL, 0, unit_temp, [free, reference.to_move()], span), unwind)

    def _push_statement(self, statement: Statement, unwind: int) -> None:
        statement.unwind = unwind
        self.block.statements.append(statement)

    def _terminate_block(
        self, terminator: int, operand: Place | None, values: list[int], targets: list[int], span: int
    ) -> None:
        block = self.block
        block.terminator, block.operand, block.values, block.targets, block.span = (
            terminator,
            operand,
            values,
            targets,
            span,
        )

    def _update_flags(self, block: BasicBlock) -> None:
        if not self.drop_flags:
            block.statements = [statement for statement in block.statements if statement.kind != STORAGE_DEAD]
            return
        statements: list[Statement] = []
        for statement in block.statements:
            if statement.kind != DROP:
                self._set_flags(get_deinitialized_mask(self.move_paths, statement), FALSE, statement.span, statements)
            if statement.kind != STORAGE_DEAD:
                statements.append(statement)
                dest = statement.dest
                if dest is not None:
                    self._set_flags(self.move_paths.get_affected_mask(dest), TRUE, statement.span, statements)
        block.statements = statements

    def _set_flags(self, mask: int, value: Const, span: int, statements: list[Statement]) -> None:
        if mask:
            for path, flag in self.drop_flags.items():
                if path.bit & mask:
                    statements.append(Statement(USE, 0, flag, [value], span))
