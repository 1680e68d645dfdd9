//! Wakers made from an `Arc`.
use crate::sync::Arc;
use core::mem::ManuallyDrop;
use core::task::{RawWaker, RawWakerVTable, Waker};

pub trait Wake {
    fn wake(self: Arc<Self>);
    fn wake_by_ref(self: &Arc<Self>) { Self::wake(self.clone()) }
}

__impl_from! {
    [W: Wake + Send + Sync + 'static] Arc<W> => RawWaker, |waker| raw_waker::<W>(Arc::into_raw(waker) as *const ());
    [W: Wake + Send + Sync + 'static] Arc<W> => Waker, |waker| unsafe { Waker::from_raw(RawWaker::from(waker)) };
}

fn raw_waker<W: Wake>(data: *const ()) -> RawWaker {
    unsafe fn clone<W: Wake>(data: *const ()) -> RawWaker {
        unsafe { Arc::increment_strong_count(data as *const W) };
        raw_waker::<W>(data)
    }
    unsafe fn wake<W: Wake>(data: *const ()) { W::wake(unsafe { Arc::from_raw(data as *const W) }) }
    unsafe fn wake_by_ref<W: Wake>(data: *const ()) {
        W::wake_by_ref(&ManuallyDrop::new(unsafe { Arc::from_raw(data as *const W) }))
    }
    unsafe fn release<W>(data: *const ()) { unsafe { Arc::decrement_strong_count(data as *const W) } }
    RawWaker::new(data, &const { RawWakerVTable::new(clone::<W>, wake::<W>, wake_by_ref::<W>, release::<W>) })
}
