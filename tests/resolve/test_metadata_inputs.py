"""The inputs of the metadata of a high-durability crate."""

from rbuild.compiler.model.blob import MemoryBlob
from rbuild.compiler.model.crate import HIGH_DURABILITY
from rbuild.compiler.resolve import api
from rbuild.compiler.resolve.incremental.snapshot import encode_metadata, restore_metadata


def test_included_file_invalidates_metadata(make_crate):
    text = 'trait T {} struct S; const _: () = include!("impls.rs");\n//- impls.rs\n{ impl T for S {} }'
    crate = make_crate(text, origin=HIGH_DURABILITY)
    assert len(api.get_trait_impls(crate.crate, crate.find_item("T"), crate.find_item("S").path)) == 1
    snapshot, fingerprint = encode_metadata(crate.crate), crate.crate.content_fingerprint
    crate.loader.files["/app/impls.rs"] = b"{}"
    assert not restore_metadata(crate.crate, MemoryBlob(snapshot), crate.loader)
    crate.refresh()
    assert crate.crate.content_fingerprint != fingerprint
    assert api.get_trait_impls(crate.crate, crate.find_item("T"), crate.find_item("S").path) == []
