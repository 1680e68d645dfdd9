//! The interface to the library that `rbuild test --affected` preloads, which decides whether each test runs.

pub const INITIALIZED: u8 = b'I';
pub const SELECTED: u8 = b'S';
pub const STARTING: u8 = b'B';
pub const PASSED: u8 = b'P';
pub const ENDED: u8 = b'E';

unsafe extern "C" {
    fn dlsym(library: usize, name: *const u8) -> Option<extern "C" fn(u8, usize, *const u8, usize) -> bool>;
}

#[derive(Clone, Copy)]
pub struct Observer(Option<extern "C" fn(u8, usize, *const u8, usize) -> bool>);

impl Observer {
    pub fn find() -> Observer {
        let observer = Observer(unsafe { dlsym(0, "rbuild_observe_test\0".as_ptr()) });
        observer.notify(INITIALIZED, 0, "");
        observer
    }
    pub fn is_present(self) -> bool { matches!(self.0, Some(_)) }

    /// Reports `event` for the test at `index`. For `STARTING`, returns whether the test must run.
    pub fn notify(self, event: u8, index: usize, name: &str) -> bool {
        match self.0 { Some(notify) => notify(event, index, name.as_ptr(), name.len()), None => true }
    }
}
