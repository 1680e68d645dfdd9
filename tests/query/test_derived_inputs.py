"""A derived input invalidates its dependents only if its own fingerprint changes."""

from rbuild.compiler.query.engine import DerivedNode, begin_tracking, collect_trace, end_tracking
from rbuild.compiler.types.lower.adt_views import find_field, get_nonscalar_field_types


def track(function, *args):
    node = DerivedNode()
    outer = begin_tracking(node)
    function(*args)
    end_tracking(outer)
    node.add_reverse_edges()
    return node


def list_input_tags(node):
    inputs = []
    collect_trace(node, inputs, [])
    return {input_node.kind.tag for input_node in inputs}


def test_views_cut_off_unrelated_fields(make_crate):
    crate = make_crate("struct S { a: String, b: u8 }")
    adt = crate.find_item("S")
    field, types = track(find_field, adt, "b"), track(get_nonscalar_field_types, adt)
    assert list_input_tags(field) == {"field"}
    crate.write_sources("struct S { a: String, b: u8, c: String, d: bool }")
    assert (field.is_valid, types.is_valid) == (True, True)
    crate.write_sources("struct S { c: String, a: String, b: u8 }")
    assert (field.is_valid, types.is_valid) == (False, True)
    crate.write_sources("struct S { a: String, e: Vec<u8> }")
    assert not types.is_valid


def test_error_makes_view_depend_on_whole_struct(make_crate):
    crate = make_crate("struct S { a: Missing, b: u8 }")
    adt = crate.find_item("S")
    field = track(find_field, adt, "b")
    assert field.has_error and "body" in list_input_tags(field)
    crate.write_sources("struct Missing; struct S { a: Missing, b: u8 }")
    assert not field.is_valid
    assert list_input_tags(track(find_field, adt, "b")) == {"field"}
