//! Calling an async closure by value. Its future may borrow from it, so the closure must stay alive and pinned.

use crate::future::Future;
use crate::marker::Tuple;
use crate::pin::Pin;
use crate::task::{Context, Poll};

/// The `CallOnceFuture` of an async closure. Fields drop in order: the future before what it borrows.
#[unstable]
pub struct CallOnceFuture<F, Args, Fut> { future: Option<Fut>, pending_call: Option<PendingCall<F, Args, Fut>> }

struct PendingCall<F, Args, Fut> { args: Option<Args>, closure: F, call: fn(&mut F, Args) -> Fut }

/// For a closure that moves its captures into the future.
#[unstable]
pub fn call_once_by_value<F: FnOnce<Args>, Args: Tuple>(closure: F, args: Args) -> CallOnceFuture<F, Args, F::Output> {
    CallOnceFuture { future: Some(F::call_once(closure, args)), pending_call: None }
}

/// For a closure that its future borrows. Creating the future has no side effects, so it is deferred until pinned.
#[unstable]
pub fn call_once_by_reference<F: FnMut<Args>, Args: Tuple>(
    closure: F, args: Args,
) -> CallOnceFuture<F, Args, F::Output> {
    CallOnceFuture { future: None, pending_call: Some(PendingCall { args: Some(args), closure, call: F::call_mut }) }
}

impl<F, Args, Fut> !Unpin for CallOnceFuture<F, Args, Fut> {}

impl<F, Args, Fut: Future> Future for CallOnceFuture<F, Args, Fut> {
    type Output = Fut::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Fut::Output> {
        let this = unsafe { self.get_unchecked_mut() };
        if let Some(pending_call) = &mut this.pending_call && let Some(args) = pending_call.args.take() {
            this.future = Some((pending_call.call)(&mut pending_call.closure, args));
        }
        let Some(future) = &mut this.future else { panic!("`async fn` resumed after completion") };
        let result = unsafe { Pin::new_unchecked(future) }.poll(context);
        if let Poll::Ready(_) = result {
            this.future = None;
            this.pending_call = None;
        }
        result
    }
}
