//! The macros that need an operating system.

#[builtin_macro] #[macro_export] macro_rules! panic { () => {} }

#[doc(hidden)]
#[macro_export]
macro_rules! __panic_2015 {
    () => { $crate::__panic_2021!() };
    ($payload:expr $(,)?) => {{ $crate::rt::begin_panic($payload); }};
    ($($format:tt)+) => { $crate::__panic_2021!($($format)+) };
}

#[macro_export]
macro_rules! print { ($($format:tt)*) => {{ $crate::rt::print($crate::format_args!($($format)*)); }}; }

#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($format:tt)*) => {{ $crate::rt::print($crate::format_args_nl!($($format)*)); }};
}

#[macro_export]
macro_rules! eprint { ($($format:tt)*) => {{ $crate::rt::eprint($crate::format_args!($($format)*)); }}; }

#[macro_export]
macro_rules! eprintln {
    () => { $crate::eprint!("\n") };
    ($($format:tt)*) => {{ $crate::rt::eprint($crate::format_args_nl!($($format)*)); }};
}

#[macro_export]
macro_rules! dbg {
    () => { $crate::eprintln!("[{}:{}:{}]", $crate::file!(), $crate::line!(), $crate::column!()) };
    ($value:expr $(,)?) => {
        match $value {
            value => {
                $crate::eprintln!(
                    "[{}:{}:{}] {} = {:#?}",
                    $crate::file!(), $crate::line!(), $crate::column!(), $crate::stringify!($value), &value
                );
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::dbg!($value)),+,) };
}

#[macro_export]
macro_rules! thread_local {
    () => {};
    ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = const $initial:block $(; $($rest:tt)*)?) => {
        $crate::__thread_local_key!($(#[$attribute])* $visibility $name, $type, $initial);
        $($crate::thread_local!($($rest)*);)?
    };
    ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $initial:expr $(; $($rest:tt)*)?) => {
        $crate::__thread_local_key!($(#[$attribute])* $visibility $name, $type, $initial);
        $($crate::thread_local!($($rest)*);)?
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __thread_local_key {
    ($(#[$attribute:meta])* $visibility:vis $name:ident, $type:ty, $initial:expr) => {
        $(#[$attribute])*
        $visibility const $name: $crate::thread::LocalKey<$type> = {
            fn __initial_value() -> $type { $initial }
            fn __slot() -> *mut $crate::rt::Slot<$type> {
                #[thread_local]
                static mut SLOT: $crate::rt::Slot<$type> = $crate::rt::Slot::VACANT;
                &raw mut SLOT
            }
            $crate::thread::LocalKey { __slot, __initial_value }
        };
    };
}

#[macro_export]
macro_rules! is_x86_feature_detected {
    ($feature:tt $(,)?) => {
        $crate::cfg_select! {
            target_arch = "x86_64" => { $crate::arch::x86_64::__has_feature($feature) }
            _ => { $crate::compile_error!("this macro is for another architecture") }
        }
    };
}
