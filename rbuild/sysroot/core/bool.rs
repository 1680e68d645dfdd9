//! The methods of `bool`.

impl bool {
    #[inline] pub fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
    #[inline] pub fn then<T, F: FnOnce() -> T>(self, f: F) -> Option<T> { if self { Some(f()) } else { None } }
}
