//! Starting threads and joining them.
use super::scoped::ScopeState;
use super::{Result, Thread, ThreadId};
use crate::common::*;
use crate::io;
use crate::panic::catch;
use crate::rt::{SIGNAL_STACK_SIZE, set_signal_stack};
use crate::sys::c;
use crate::sys::console::{CAPTURE, Capture, abort_with_message};
use core::cell::UnsafeCell;

const DEFAULT_STACK_SIZE: usize = 2 << 20;
const MIN_STACK_SIZE: usize = 64 << 10;

#[derive(Debug)]
pub struct Builder { name: Option<String>, stack_size: Option<usize> }

pub fn spawn<F, T>(f: F) -> JoinHandle<T> where F: FnOnce() -> T + Send + 'static, T: Send + 'static {
    match Builder::new().spawn(f) { Ok(handle) => handle, Err(error) => panic_spawn_failed(error) }
}

pub(super) fn panic_spawn_failed(error: io::Error) -> ! { panic!("failed to spawn thread: {error:?}") }

impl Builder {
    pub fn new() -> Builder { Builder { name: None, stack_size: None } }
    pub fn name(self, name: String) -> Builder { Builder { name: Some(name), ..self } }
    pub fn stack_size(self, size: usize) -> Builder { Builder { stack_size: Some(size), ..self } }
    pub fn spawn<F, T>(
        self, f: F,
    ) -> io::Result<JoinHandle<T>> where F: FnOnce() -> T + Send + 'static, T: Send + 'static {
        unsafe { self.spawn_in(f, None) }
    }
    pub unsafe fn spawn_unchecked<F, T>(
        self, f: F,
    ) -> io::Result<JoinHandle<T>> where F: FnOnce() -> T + Send, T: Send {
        unsafe { self.spawn_in(f, None) }
    }

    pub(super) unsafe fn spawn_in<F: FnOnce() -> T, T>(
        self, f: F, scope: Option<Arc<ScopeState>>,
    ) -> io::Result<JoinHandle<T>> {
        if let Some(scope) = &scope { scope.add_thread(); }
        let result_slot = Arc::new(ResultSlot { result: UnsafeCell::new(None), scope });
        let child_slot = result_slot.clone();
        let body: Box<dyn FnOnce() + '_> = Box::new(move || unsafe { *child_slot.result.get() = Some(catch(f)) });
        match unsafe { self.create_thread(core::mem::transmute::<Box<dyn FnOnce() + '_>, Box<dyn FnOnce()>>(body)) } {
            Ok((native, thread)) => Ok(JoinHandle { native, thread, result_slot }),
            Err(error) => Err(error),
        }
    }

    unsafe fn create_thread(self, body: Box<dyn FnOnce()>) -> io::Result<(NativeThread, Thread)> {
        if let Some(name) = &self.name {
            assert!(!name.contains('\0'), "thread name may not contain interior null bytes");
        }
        let stack_size = match self.stack_size {
            Some(size) => size,
            None => crate::env::var("RUST_MIN_STACK")
                .ok()
                .and_then(|size| size.parse().ok())
                .unwrap_or(DEFAULT_STACK_SIZE),
        };
        let thread = Thread::new(ThreadId::new(), self.name.map(Cow::Owned));
        unsafe {
            let start = Box::into_raw(Box::new(StartArguments { thread: thread.clone(), capture: CAPTURE, body }));
            let (mut attributes, mut native) = ([0; 8], 0);
            c::pthread_attr_init(&mut attributes);
            c::pthread_attr_setstacksize(
                &mut attributes, stack_size.max(MIN_STACK_SIZE + get_reserved_size(&attributes))
            );
            let error = c::pthread_create(&mut native, &attributes, run_thread, start as *mut u8);
            c::pthread_attr_destroy(&mut attributes);
            if error == 0 { return Ok((NativeThread(native), thread)); }
            drop(Box::from_raw(start));
            Err(io::Error::from_raw_os_error(error))
        }
    }
}

/// The part of a stack that glibc uses for thread-local storage and its own minimum.
unsafe fn get_reserved_size(attributes: *const [u64; 8]) -> usize {
    type GetSize = unsafe extern "C" fn(*const [u64; 8]) -> usize;
    unsafe {
        // The symbol has a private version, which an executable must not link against.
        let function = c::dlsym(0 as *mut u8, "__pthread_get_minstack\0".as_ptr());
        if function as usize == 0 { 0 } else { core::mem::transmute::<*mut u8, GetSize>(function)(attributes) }
    }
}

struct StartArguments { thread: Thread, capture: Capture, body: Box<dyn FnOnce()> }

extern "C" fn run_thread(start: *mut u8) -> *mut u8 {
    unsafe {
        // This precedes any call of the global allocator, which may ask for the current thread.
        (*(start as *mut StartArguments)).thread.clone().set_current();
        let StartArguments { thread, capture, body } = *Box::from_raw(start as *mut StartArguments);
        if let Some(name) = thread.name() {
            let (mut short, len) = ([0u8; 16], name.len().min(15));
            short[..len].copy_from_slice(&name.as_bytes()[..len]);
            c::pthread_setname_np(c::pthread_self(), short.as_ptr());
        }
        CAPTURE = capture;
        let signal_stack = c::malloc(SIGNAL_STACK_SIZE);
        set_signal_stack(signal_stack);
        body();
        set_signal_stack(0 as *mut u8);
        c::free(signal_stack);
    }
    0 as *mut u8
}

/// Holds a thread's result. A scope lasts until all of its result slots are dropped.
struct ResultSlot<T> { result: UnsafeCell<Option<Result<T>>>, scope: Option<Arc<ScopeState>> }

impl<T> Drop for ResultSlot<T> {
    fn drop(&mut self) {
        let result = self.result.get_mut();
        let has_unhandled_panic = matches!(result, Some(Err(_)));
        if let Err(_) = catch(|| *result = None) {
            abort_with_message(format_args!("fatal runtime error: thread result panicked on drop, aborting"))
        }
        if let Some(scope) = &self.scope { scope.remove_thread(has_unhandled_panic); }
    }
}

/// A pthread, detached unless it is joined.
struct NativeThread(u64);

impl NativeThread {
    fn join(self) {
        let error = unsafe { c::pthread_join(self.0, 0 as *mut *mut u8) };
        core::mem::forget(self);
        assert!(error == 0, "failed to join thread: {}", crate::sys::OsError(error));
    }
}
impl Drop for NativeThread {
    fn drop(&mut self) { unsafe { c::pthread_detach(self.0) }; }
}

pub struct JoinHandle<T> { native: NativeThread, thread: Thread, result_slot: Arc<ResultSlot<T>> }

unsafe impl<T> Send for JoinHandle<T> {}
unsafe impl<T> Sync for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    #[must_use] pub fn thread(&self) -> &Thread { &self.thread }
    pub fn is_finished(&self) -> bool { Arc::strong_count(&self.result_slot) == 1 }
    pub fn join(self) -> Result<T> {
        self.native.join();
        unsafe { (*self.result_slot.result.get()).take().expect("threads should not terminate unexpectedly") }
    }
}
impl<T> crate::os::unix::thread::JoinHandleExt for JoinHandle<T> {
    fn as_pthread_t(&self) -> u64 { self.native.0 }
    fn into_pthread_t(self) -> u64 { core::mem::ManuallyDrop::new(self.native).0 }
}
__impl_fmt! { [T] Debug for JoinHandle<T>, |_, f| f.debug_struct("JoinHandle").finish_non_exhaustive(); }
