"""The native back end as build tasks: item trees, crate metadata, code generation units and linking."""
