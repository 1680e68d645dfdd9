//! Formatting into a `String`.
pub use core::fmt::*;
#[doc(hidden)]
pub use core::format_args as __format_args;

use crate::string::String;

#[must_use] pub fn format(arguments: Arguments<'_>) -> String {
    let mut text = String::new();
    if let Err(_) = write(&mut text, arguments) {
        panic!("a formatting trait implementation returned an error when the underlying stream did not: Error")
    }
    text
}
