"""The query engine on toy queries: a spreadsheet whose cells are numbers or sums of other cells."""

import importlib.util
import random
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import rbuild


def load_source_module(monkeypatch, name):
    path = Path(rbuild.__file__).parent / "compiler" / "query" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(f"rbuild.compiler.query.{name}", path)
    module = importlib.util.module_from_spec(spec)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, spec.name, module)
        spec.loader.exec_module(module)
    return module


@pytest.fixture
def toy(monkeypatch):
    """A private, interpreted copy of the engine, since a compiled `Query` cannot have interpreted subclasses."""
    database = load_source_module(monkeypatch, "database")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, database.__name__, database)
        engine = load_source_module(monkeypatch, "engine")
    cells = {}

    class CellInput(engine.InputKind):
        def compute_fingerprint(self, key):
            return repr(cells.get(key))

    class FunctionQuery(engine.Query):
        def __init__(self, function, **options):
            super().__init__(**options)
            self.function = function
            self.computed_keys = []

        def compute(self, key):
            self.computed_keys.append(key)
            return self.function(key)

    cell_input = CellInput("cell")

    def read_cell(name):
        engine.record_dependency(cell_input.get_node(name))
        return cells.get(name, 0)

    def set_cells(**values):
        cells.update(values)
        engine.revalidate_inputs(cell_input.get_nodes_since(0))

    def evaluate_cell(name):
        content = read_cell(name)
        return content if isinstance(content, int) else sum(map(total.get, content))

    def trace_call(function):
        root, inputs, side_effects = engine.DerivedNode(), [], []
        outer = engine.begin_tracking(root)
        try:
            function()
        finally:
            engine.end_tracking(outer)
        engine.collect_trace(root, inputs, side_effects)
        return sorted(node.key for node in inputs), side_effects

    def count_errors(function):
        initial_count = engine.get_error_count()
        function()
        return engine.get_error_count() - initial_count

    total = FunctionQuery(evaluate_cell)
    return SimpleNamespace(
        database=database,
        engine=engine,
        cell_input=cell_input,
        make_query=FunctionQuery,
        total=total,
        read_cell=read_cell,
        set_cells=set_cells,
        trace_call=trace_call,
        count_errors=count_errors,
    )


def test_a_result_is_computed_once(toy):
    toy.set_cells(a=["b", "c"], b=["c"], c=2)
    assert [toy.total.get("a"), toy.total.get("a"), toy.total.get("b")] == [4, 4, 2]
    assert toy.total.computed_keys == ["a", "b", "c"]


def test_an_unchanged_fingerprint_invalidates_nothing(toy):
    toy.set_cells(a=["b"], b=1)
    toy.total.get("a")
    toy.set_cells(a=["b"], b=1, unread=5)
    assert toy.total.get("a") == 1
    assert toy.total.computed_keys == ["a", "b"]


def test_a_change_invalidates_only_its_dependents(toy):
    toy.set_cells(a=["b", "c"], b=1, c=2)
    toy.total.get("a")
    toy.set_cells(c=5)
    assert toy.total.get("a") == 6
    assert toy.total.computed_keys[3:] == ["a", "c"]


def test_a_dependency_that_is_no_longer_read_invalidates_nothing(toy):
    toy.set_cells(a=["b"], b=1)
    toy.total.get("a")
    toy.set_cells(a=7)
    toy.total.get("a")
    toy.set_cells(b=2)
    assert toy.total.has_memo("a")
    assert not toy.total.has_memo("b")


def test_a_cycle_raises_unless_the_query_recovers(toy):
    toy.set_cells(a=["b", "c"], b=["a"], c=1)
    with pytest.raises(toy.engine.QueryDepthError):
        toy.total.get("a")
    assert not toy.total.has_memo("a")
    toy.total.recover_from_cycle = lambda key: 100
    assert toy.total.get("a") == 101


def test_unbounded_recursion_raises(toy):
    toy.engine.MAX_DEPTH = 20
    successor = toy.make_query(lambda key: successor.get(key + 1))
    with pytest.raises(toy.engine.QueryDepthError):
        successor.get(0)
    assert len(successor.computed_keys) == 20


def test_a_memoized_result_replays_its_side_effects_once(toy):
    inner = toy.make_query(lambda key: toy.engine.record_side_effect(f"{key} is {toy.read_cell(key)}"))
    outer = toy.make_query(lambda key: inner.get(key))
    for _ in range(2):
        assert toy.trace_call(lambda: (outer.get("a"), inner.get("a"))) == (["a"], ["a is 0"])
    assert inner.computed_keys == ["a"]


def test_the_handler_of_an_exception_inherits_the_failed_trace(toy):
    def divide(key):
        toy.engine.record_error("divided")
        return 6 // toy.read_cell(key)

    def divide_or_none(key):
        try:
            return quotient.get(key)
        except ZeroDivisionError:
            return None

    quotient, handler = toy.make_query(divide), toy.make_query(divide_or_none)
    assert handler.get("a") is None
    assert not quotient.has_memo("a")
    assert toy.trace_call(lambda: handler.get("a")) == (["a"], ["divided"])
    assert toy.count_errors(lambda: handler.get("a")) > 0
    toy.set_cells(a=3)
    assert handler.get("a") == 2


def test_a_provisional_result_is_traced_but_not_memoized(toy):
    inner = toy.make_query(lambda key: toy.engine.mark_provisional() or toy.read_cell(key))
    outer = toy.make_query(lambda key: inner.get(key) + inner.get(key))
    assert [outer.get("a"), outer.get("a")] == [0, 0]
    assert (inner.computed_keys, outer.computed_keys) == (["a", "a"], ["a"])
    toy.set_cells(a=2)
    assert outer.get("a") == 4


def test_a_provisional_read_affects_the_running_queries_that_inherit_it(toy):
    inner = toy.make_query(lambda key: key and toy.engine.record_provisional_read(), inherits_provisional=True)
    middle = toy.make_query(inner.get)
    outer = toy.make_query(middle.get, inherits_provisional=True)
    outer.get(True)
    outer.get(False)
    assert [query.has_memo(True) for query in (inner, middle, outer)] == [False, True, False]
    assert [query.has_memo(False) for query in (inner, middle, outer)] == [True, True, True]


def test_the_error_flag_is_counted_on_a_hit_until_the_error_is_fixed(toy):
    inner = toy.make_query(lambda key: toy.read_cell(key) or toy.engine.record_error("zero"))
    outer = toy.make_query(inner.get)
    assert toy.count_errors(lambda: inner.get("a")) > 0
    for _ in range(2):
        assert toy.count_errors(lambda: outer.get("a")) > 0
    assert (inner.computed_keys, outer.computed_keys) == (["a"], ["a"])
    toy.set_cells(a=1)
    assert toy.count_errors(lambda: outer.get("a")) == 0


def test_other_side_effects_do_not_set_the_error_flag(toy):
    query = toy.make_query(toy.engine.record_side_effect)
    assert toy.count_errors(lambda: [query.get("warning"), query.get("warning")]) == 0


def test_eviction_removes_inputs_memos_and_dependents(toy):
    toy.set_cells(app=["lib", "library"], lib=1, library=2)
    toy.total.get("app")
    toy.database.evict_crate(toy.database.Eviction(1, ["lib"]))
    assert [node.key for node in toy.cell_input.get_nodes_since(0)] == ["app", "library"]
    assert [toy.total.has_memo(key) for key in ("app", "lib", "library")] == [False, False, True]
    assert {usage.name: usage.entry_count for usage in toy.database.report_memory()} == {"memos": 1, "input nodes": 2}
    assert toy.total.get("app") == 3


def test_eviction_removes_owned_queries_and_provisional_memos(toy):
    class Owner(toy.database.CrateScoped):
        def get_crate_bits(self):
            return 2

    toy.make_query(toy.read_cell, owner=Owner()).get("a")
    toy.make_query(lambda key: toy.engine.mark_provisional() or toy.read_cell("a")).get(("lib", 1))
    assert len(toy.cell_input.find_node("a").dependents) == 2
    toy.database.evict_crate(toy.database.Eviction(2, ["lib"]))
    assert not toy.cell_input.find_node("a").dependents


@pytest.mark.parametrize("seed", range(5))
def test_random_edits_and_evictions_match_recomputation_from_scratch(toy, seed):
    generator = random.Random(seed)
    names = [f"cell_{index}" for index in range(12)]
    cells = dict.fromkeys(names, 0)

    def evaluate_from_scratch(name):
        if isinstance(cells[name], int):
            return cells[name], {name}
        results = [evaluate_from_scratch(operand) for operand in cells[name]]
        return sum(value for value, _ in results), {name}.union(*(inputs for _, inputs in results))

    for _ in range(200):
        index = generator.randrange(len(names))
        if generator.random() < 0.15:
            toy.database.evict_crate(toy.database.Eviction(1, [names[index]]))
        else:
            is_sum = index > 0 and generator.random() < 0.6
            cells[names[index]] = generator.choices(names[:index], k=2) if is_sum else generator.randrange(4)
            toy.set_cells(**cells)
        name = generator.choice(names)
        expected_value, expected_inputs = evaluate_from_scratch(name)
        assert toy.total.get(name) == expected_value
        assert toy.trace_call(lambda name=name: toy.total.get(name))[0] == sorted(expected_inputs)
