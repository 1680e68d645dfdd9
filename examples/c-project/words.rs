use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_long};

/// Returns the number of distinct words in `text`, ignoring case, or -1 if `text` is not UTF-8.
///
/// # Safety
/// `text` must be a NUL-terminated string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn count_distinct_words(text: *const c_char) -> c_long {
    let Ok(text) = unsafe { CStr::from_ptr(text) }.to_str() else { return -1 };
    let words: HashSet<String> = text.split_whitespace().map(str::to_ascii_lowercase).collect();
    words.len() as c_long
}
