"""Lang items: the sysroot items that the type system depends on, resolved lazily by path."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.resolve.api import get_lang_item
from rbuild.compiler.types.ty.kinds import ADT, TRAIT_REF, Ty, mk_ty


@final
class LangItem:
    def __init__(self, path: str) -> None:
        self._path: Final = path
        self._item: Def | None = None

    @property
    def item(self) -> Def:
        item = self._item
        if item is None:
            item = get_lang_item(self._path)
            self._item = item
        return item

    def make_trait_ref(self, self_ty: Ty) -> Ty:
        """Return the predicate that `self_ty` implements this trait."""
        return mk_ty(TRAIT_REF, self.item, (self_ty,))

    def is_adt_of(self, ty: Ty) -> bool:
        """Return whether `ty` is an instance of this ADT."""
        return ty.kind == ADT and ty.item is self.item


SIZED: Final = LangItem("core::marker::Sized")
COPY: Final = LangItem("core::marker::Copy")
CLONE: Final = LangItem("core::clone::Clone")
DROP: Final = LangItem("core::ops::Drop")
UNPIN: Final = LangItem("core::marker::Unpin")
UNSIZE: Final = LangItem("core::marker::Unsize")
COERCE_UNSIZED: Final = LangItem("core::ops::CoerceUnsized")
TUPLE_TRAIT: Final = LangItem("core::marker::Tuple")
FN_PTR_TRAIT: Final = LangItem("core::marker::FnPtr")
FN: Final = LangItem("core::ops::Fn")
FN_MUT: Final = LangItem("core::ops::FnMut")
FN_ONCE: Final = LangItem("core::ops::FnOnce")
ASYNC_FN: Final = LangItem("core::ops::AsyncFn")
ASYNC_FN_MUT: Final = LangItem("core::ops::AsyncFnMut")
ASYNC_FN_ONCE: Final = LangItem("core::ops::AsyncFnOnce")
FUTURE: Final = LangItem("core::future::Future")
CALL_ONCE_FUTURE: Final = LangItem("core::ops::CallOnceFuture")
BOX: Final = LangItem("alloc::boxed::Box")
PIN: Final = LangItem("core::pin::Pin")
PHANTOM_DATA: Final = LangItem("core::marker::PhantomData")
MANUALLY_DROP: Final = LangItem("core::mem::ManuallyDrop")
UNSAFE_CELL: Final = LangItem("core::cell::UnsafeCell")
