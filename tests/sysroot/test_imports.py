"""An unresolved import suppresses the errors in the bodies that use it, so the body checks cannot detect one."""

from rbuild.compiler.model.crate import CRATE_LIST, SYSROOT
from rbuild.compiler.resolve.def_map.imports import get_all_imports
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.engine.cache.files import FileCache
from rbuild.engine.native.metadata import load_sysroot
from rbuild.engine.scheduler.stack import run_with_large_stack
from rbuild.store.local import Store


def test_sysroot_imports_resolve(tmp_path):
    run_with_large_stack(lambda: load_sysroot(Store(str(tmp_path)), FileCache()))
    crate_metadata = [CRATE_METADATA[crate] for crate in CRATE_LIST if crate.origin == SYSROOT]
    scopes = [scope for metadata in crate_metadata for scope in metadata.def_map.scopes.values()]
    imports = [(scope, imported) for scope in scopes for imported in get_all_imports(scope)]
    assert len(imports) > 1000
    assert [(scope.item.path, imported.leaf.name) for scope, imported in imports if imported.has_error] == []
