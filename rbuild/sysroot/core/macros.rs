//! The macros exported from the crate root.

#[builtin_macro] #[macro_export] macro_rules! assert { () => {} }
#[builtin_macro] #[macro_export] macro_rules! cfg { () => {} }
#[builtin_macro] #[macro_export] macro_rules! cfg_select { () => {} }
#[builtin_macro] #[macro_export] macro_rules! column { () => {} }
#[builtin_macro] #[macro_export] macro_rules! compile_error { () => {} }
#[builtin_macro] #[macro_export] macro_rules! concat { () => {} }
#[builtin_macro] #[macro_export] macro_rules! env { () => {} }
#[builtin_macro] #[macro_export] macro_rules! file { () => {} }
#[builtin_macro] #[macro_export] macro_rules! format_args { () => {} }
#[builtin_macro] #[macro_export] #[unstable] macro_rules! format_args_nl { () => {} }
#[builtin_macro] #[macro_export] #[unstable] macro_rules! format_args_after { () => {} }
#[builtin_macro] #[macro_export] macro_rules! include { () => {} }
#[builtin_macro] #[macro_export] macro_rules! include_bytes { () => {} }
#[builtin_macro] #[macro_export] macro_rules! include_str { () => {} }
#[builtin_macro] #[macro_export] macro_rules! line { () => {} }
#[builtin_macro] #[macro_export] macro_rules! module_path { () => {} }
#[builtin_macro] #[macro_export] macro_rules! option_env { () => {} }
#[builtin_macro] #[macro_export] macro_rules! panic { () => {} }
#[builtin_macro] #[macro_export] macro_rules! stringify { () => {} }
#[builtin_macro] #[macro_export] macro_rules! unreachable { () => {} }

#[doc(hidden)]
#[macro_export]
macro_rules! __panic_2015 {
    () => { $crate::panicking::panic_str("explicit panic") };
    ($message:literal $(,)?) => { $crate::panicking::panic_str($message) };
    ($message:expr $(,)?) => { $crate::panicking::panic_display::<&str>(&$message) };
    ("{}", $value:expr $(,)?) => { $crate::panicking::panic_display(&$value) };
    ($($format:tt)+) => {{ $crate::panicking::panic_fmt($crate::format_args!($($format)+)); }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __panic_2021 {
    () => { $crate::panicking::panic_str("explicit panic") };
    ("{}", $value:expr $(,)?) => {{ $crate::panicking::panic_display(&$value); }};
    ($($format:tt)+) => {{ $crate::panicking::panic_fmt($crate::format_args!($($format)+)); }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __unreachable_2015 {
    () => { $crate::panicking::panic_str("internal error: entered unreachable code") };
    ($message:expr $(,)?) => { $crate::__unreachable_2021!("{}", $message) };
    ($($format:tt)+) => { $crate::__unreachable_2021!($($format)+) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __unreachable_2021 {
    () => { $crate::panicking::panic_str("internal error: entered unreachable code") };
    ($($format:tt)+) => {{
        $crate::panicking::panic_fmt(
            $crate::format_args_after!("internal error: entered unreachable code: ", $($format)+),
        );
    }};
}

#[macro_export]
macro_rules! todo {
    () => { $crate::panicking::panic_str("not yet implemented") };
    ($($format:tt)+) =>
        {{ $crate::panicking::panic_fmt($crate::format_args_after!("not yet implemented: ", $($format)+)); }};
}

#[macro_export]
macro_rules! unimplemented {
    () => { $crate::panicking::panic_str("not implemented") };
    ($($format:tt)+) =>
        {{ $crate::panicking::panic_fmt($crate::format_args_after!("not implemented: ", $($format)+)); }};
}

#[macro_export]
macro_rules! assert_eq {
    ($left:expr, $right:expr $(,)?) => {
        match (&$left, &$right) {
            (left, right) => if !(*left == *right) { $crate::panicking::assert_eq_failed(&left, &right); }
        }
    };
    ($left:expr, $right:expr, $($format:tt)+) => {
        match (&$left, &$right) {
            (left, right) => if !(*left == *right) {
                $crate::panicking::assert_failed_with($crate::format_args!($($format)+), "==", &left, &right);
            }
        }
    };
}

#[macro_export]
macro_rules! assert_ne {
    ($left:expr, $right:expr $(,)?) => {
        match (&$left, &$right) {
            (left, right) => if *left == *right { $crate::panicking::assert_ne_failed(&left, &right); }
        }
    };
    ($left:expr, $right:expr, $($format:tt)+) => {
        match (&$left, &$right) {
            (left, right) => if *left == *right {
                $crate::panicking::assert_failed_with($crate::format_args!($($format)+), "!=", &left, &right);
            }
        }
    };
}

#[macro_export]
macro_rules! debug_assert { ($($input:tt)*) => { if $crate::cfg!(debug_assertions) { $crate::assert!($($input)*); } }; }

#[macro_export]
macro_rules! debug_assert_eq {
    ($($input:tt)*) => { if $crate::cfg!(debug_assertions) { $crate::assert_eq!($($input)*); } };
}

#[macro_export]
macro_rules! debug_assert_ne {
    ($($input:tt)*) => { if $crate::cfg!(debug_assertions) { $crate::assert_ne!($($input)*); } };
}

#[macro_export]
macro_rules! matches {
    ($value:expr, $pattern:pat $(if $guard:expr)? $(,)?) => {
        match $value { $pattern $(if $guard)? => true, _ => false }
    };
}

#[macro_export]
#[deprecated(note = "use the `?` operator instead")]
macro_rules! r#try {
    ($result:expr $(,)?) => {
        match $result {
            $crate::result::Result::Ok(value) => value,
            $crate::result::Result::Err(error) => return $crate::result::Result::Err(
                $crate::convert::From::from(error)
            ),
        }
    };
}

#[macro_export]
macro_rules! write { ($out:expr, $($format:tt)*) => { $out.write_fmt($crate::format_args!($($format)*)) }; }

#[macro_export]
macro_rules! writeln {
    ($out:expr $(,)?) => { $out.write_fmt($crate::format_args!("\n")) };
    ($out:expr, $($format:tt)*) => { $out.write_fmt($crate::format_args_nl!($($format)*)) };
}
