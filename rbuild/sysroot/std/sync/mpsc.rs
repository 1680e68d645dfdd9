//! Multi-producer, single-consumer channels. All blocking is in the non-generic `Control`.
use super::{Condvar, Mutex, MutexGuard, PoisonError};
use crate::collections::VecDeque;
use crate::common::*;
use crate::time::Instant;
use core::cell::UnsafeCell;
use core::error::Error;

const UNBOUNDED: usize = usize::MAX;

/// The queue holds `sent - received` messages.
struct State { sent: usize, received: usize, senders: usize, has_receiver: bool, receiver_waits: bool }

struct Control { state: Mutex<State>, bound: usize, readable: Condvar, writable: Condvar }

type StateGuard<'a> = MutexGuard<'a, State>;

impl Control {
    fn lock(&self) -> StateGuard<'_> { self.state.lock().unwrap_or_else(PoisonError::into_inner) }

    /// Counts a message as sent; the caller enqueues it before releasing the lock.
    fn begin_send(&self, block: bool) -> Result<StateGuard<'_>, TrySendError<()>> {
        let mut state = self.lock();
        loop {
            if !state.has_receiver { return Err(TrySendError::Disconnected(())); }
            let is_rendezvous = self.bound == 0 && state.sent == state.received && (block || state.receiver_waits);
            if state.sent - state.received < self.bound || is_rendezvous { break; }
            if !block { return Err(TrySendError::Full(())); }
            self.writable.sleep(&self.state.raw, None);
        }
        state.sent += 1;
        if state.receiver_waits { self.readable.notify_one(); }
        Ok(state)
    }
    /// In a rendezvous channel, waits until the message is received. Returns false if the receiver disconnected.
    fn end_send(&self, state: &StateGuard<'_>) -> bool {
        let number = state.sent;
        while self.bound == 0 && state.received < number {
            if !state.has_receiver { return false; }
            self.writable.sleep(&self.state.raw, None);
        }
        true
    }
    /// Counts a message as received; the caller dequeues it before releasing the lock.
    fn begin_receive(&self, timeout: Option<Duration>) -> Result<StateGuard<'_>, RecvTimeoutError> {
        let mut state = self.lock();
        let mut start = None;
        while state.sent == state.received {
            if state.senders == 0 { return Err(RecvTimeoutError::Disconnected); }
            let left = timeout.map(|timeout| timeout.saturating_sub(start.get_or_insert_with(Instant::now).elapsed()));
            if left == Some(Duration::ZERO) { return Err(RecvTimeoutError::Timeout); }
            state.receiver_waits = true;
            self.readable.sleep(&self.state.raw, left);
            state.receiver_waits = false;
        }
        state.received += 1;
        self.writable.notify_all();
        Ok(state)
    }
    fn add_sender(&self) { self.lock().senders += 1; }
    fn remove_sender(&self) {
        self.lock().senders -= 1;
        self.readable.notify_one();
    }
}

struct Channel<T> { control: Control, queue: UnsafeCell<VecDeque<T>> }

unsafe impl<T: Send> Sync for Channel<T> {}
impl<T> core::panic::RefUnwindSafe for Channel<T> {}

impl<T> Channel<T> {
    fn new(bound: usize) -> Arc<Channel<T>> {
        let state = Mutex::new(State { sent: 0, received: 0, senders: 1, has_receiver: true, receiver_waits: false });
        let control = Control { state, bound, readable: Condvar::new(), writable: Condvar::new() };
        Arc::new(Channel { control, queue: UnsafeCell::new(VecDeque::new()) })
    }
    fn send(&self, message: T) -> Result<(), SendError<T>> {
        let Ok(state) = self.control.begin_send(true) else { return Err(SendError(message)) };
        unsafe { (*self.queue.get()).push_back(message) };
        if self.control.end_send(&state) { Ok(()) } else { Err(SendError(unsafe { self.take() })) }
    }
    fn receive(&self, timeout: Option<Duration>) -> Result<T, RecvTimeoutError> {
        match self.control.begin_receive(timeout) { Ok(_state) => Ok(unsafe { self.take() }), Err(error) => Err(error) }
    }
    unsafe fn take(&self) -> T { unsafe { (*self.queue.get()).pop_front().unwrap_unchecked() } }
}

pub struct Sender<T>(Arc<Channel<T>>);
pub struct SyncSender<T>(Sender<T>);
pub struct Receiver<T>(Arc<Channel<T>>);

impl<T> !Sync for Receiver<T> {}

#[must_use] pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let channel = Channel::new(UNBOUNDED);
    (Sender(channel.clone()), Receiver(channel))
}

#[must_use] pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let channel = Channel::new(bound);
    (SyncSender(Sender(channel.clone())), Receiver(channel))
}

impl<T> Sender<T> {
    pub fn send(&self, message: T) -> Result<(), SendError<T>> { self.0.send(message) }
}
impl<T> Drop for Sender<T> {
    fn drop(&mut self) { self.0.control.remove_sender() }
}

impl<T> SyncSender<T> {
    pub fn send(&self, message: T) -> Result<(), SendError<T>> { self.0.send(message) }
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        let channel = &self.0.0;
        match channel.control.begin_send(false) {
            Ok(_state) => Ok(unsafe { (*channel.queue.get()).push_back(message) }),
            Err(TrySendError::Full(())) => Err(TrySendError::Full(message)),
            Err(TrySendError::Disconnected(())) => Err(TrySendError::Disconnected(message)),
        }
    }
}
__impl_clone! {
    [T] SyncSender<T>, |this| SyncSender(this.0.clone());
    [T] Sender<T>, |this| {
        this.0.control.add_sender();
        Sender(this.0.clone())
    };
}

impl<T> Receiver<T> {
    pub fn recv(&self) -> Result<T, RecvError> {
        match self.0.receive(None) { Ok(message) => Ok(message), Err(_) => Err(RecvError) }
    }
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> { self.0.receive(Some(timeout)) }
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        match self.0.receive(Some(Duration::ZERO)) {
            Ok(message) => Ok(message),
            Err(RecvTimeoutError::Timeout) => Err(TryRecvError::Empty),
            Err(RecvTimeoutError::Disconnected) => Err(TryRecvError::Disconnected),
        }
    }
    pub fn iter(&self) -> Iter<'_, T> { Iter { rx: self } }
    pub fn try_iter(&self) -> TryIter<'_, T> { TryIter { rx: self } }
}
impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        // Declared first, so that the messages are dropped after the lock is released.
        let _unread;
        let mut state = self.0.control.lock();
        state.has_receiver = false;
        if self.0.control.bound > 0 { _unread = core::mem::take(unsafe { &mut *self.0.queue.get() }); }
        self.0.control.writable.notify_all();
    }
}

#[derive(Debug)]
pub struct Iter<'a, T: 'a> { rx: &'a Receiver<T> }
#[derive(Debug)]
pub struct TryIter<'a, T: 'a> { rx: &'a Receiver<T> }
#[derive(Debug)]
pub struct IntoIter<T> { rx: Receiver<T> }

impl<T> Iterator for Iter<'_, T> {
    type Item = T;
    fn next(&mut self) -> Option<T> { self.rx.recv().ok() }
}
impl<T> Iterator for TryIter<'_, T> {
    type Item = T;
    fn next(&mut self) -> Option<T> { self.rx.try_recv().ok() }
}
impl<T> Iterator for IntoIter<T> {
    type Item = T;
    fn next(&mut self) -> Option<T> { self.rx.recv().ok() }
}
__impl_into_iterator! {
    ['a, T] &'a Receiver<T> => Iter<'a, T>, T, |this| this.iter();
    [T] Receiver<T> => IntoIter<T>, T, |this| IntoIter { rx: this };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> { Full(T), Disconnected(T) }
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecvError;
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError { Empty, Disconnected }
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvTimeoutError { Timeout, Disconnected }

impl<T> Error for SendError<T> {}
impl<T> Error for TrySendError<T> {}
impl Error for RecvError {}
impl Error for TryRecvError {}
impl Error for RecvTimeoutError {}
__impl_from! {
    [T] SendError<T> => TrySendError<T>, |error| TrySendError::Disconnected(error.0);
    [] RecvError => TryRecvError, |_| TryRecvError::Disconnected;
    [] RecvError => RecvTimeoutError, |_| RecvTimeoutError::Disconnected;
}
__impl_fmt! {
    [T] Debug for Sender<T>, |_, f| f.debug_struct("Sender").finish_non_exhaustive();
    [T] Debug for SyncSender<T>, |_, f| f.debug_struct("SyncSender").finish_non_exhaustive();
    [T] Debug for Receiver<T>, |_, f| f.debug_struct("Receiver").finish_non_exhaustive();
    [T] Debug for SendError<T>, |_, f| f.debug_struct("SendError").finish_non_exhaustive();
    [T] Debug for TrySendError<T>, |this, f| f.write_str(match this {
        TrySendError::Full(_) => "TrySendError::Full(..)",
        TrySendError::Disconnected(_) => "TrySendError::Disconnected(..)",
    });
    [T] Display for SendError<T>, |_, f| f.pad("sending on a closed channel");
    [T] Display for TrySendError<T>, |this, f| f.pad(match this {
        TrySendError::Full(_) => "sending on a full channel",
        TrySendError::Disconnected(_) => "sending on a closed channel",
    });
    [] Display for RecvError, |_, f| f.pad("receiving on a closed channel");
    [] Display for TryRecvError, |this, f| f.pad(match this {
        TryRecvError::Empty => "receiving on an empty channel",
        TryRecvError::Disconnected => "receiving on a closed channel",
    });
    [] Display for RecvTimeoutError, |this, f| f.pad(match this {
        RecvTimeoutError::Timeout => "timed out waiting on channel",
        RecvTimeoutError::Disconnected => "channel is empty and sending half is closed",
    });
}
