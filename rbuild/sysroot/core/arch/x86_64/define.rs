//! Macros that generate functions from tables of instructions.

/// Runs `$text` with the operands in vector registers 1, 2 and 0, since some instructions have the third there.
/// A lone operand is in both 1 and 2. The result is register 1, or `rax` if it is a number.
macro_rules! execute {
    (@ $($argument:expr),*) => { unsafe { crate::intrinsics::vector_op($($argument),*) } };
    ($text:expr, $immediate:expr, ($a:ident: $A:ident)) => { execute!(@ $text, $immediate, $a, (), ()) };
    ($text:expr, $immediate:expr, ($a:ident: $A:ident, $b:ident: $B:ident)) => {
        execute!(@ $text, $immediate, $a, $b, ())
    };
    ($text:expr, $immediate:expr, ($($operand:ident: $T:ident),*)) => { execute!(@ $text, $immediate, $($operand),*) };
}

/// Each group is a feature, a signature and the text of the operands, then functions with their mnemonics.
macro_rules! instructions {
    ($($feature:literal $parameters:tt -> $Result:ident $operands:literal { $($name:ident $op:expr;)* })*) => {$($(
        #[inline] #[target_feature(enable = $feature)]
        pub fn $name $parameters -> $Result { execute!(concat!($op, " ", $operands), 0, $parameters) }
    )*)*};
}

/// Like `instructions!`, with a const parameter that the operands call `{0}`.
macro_rules! with_immediate {
    ($($feature:literal $parameters:tt -> $Result:ident $operands:literal { $($name:ident $op:expr;)* })*) => {$($(
        #[inline] #[target_feature(enable = $feature)] #[const_arguments_last]
        pub fn $name<const IMM8: i32> $parameters -> $Result {
            execute!(concat!($op, " ", $operands), IMM8, $parameters)
        }
    )*)*};
}

/// A form is the macro to call, the parameters, and the operands for 128 and for 256 bits. Each of its groups has the
/// feature and the type for either width, then both functions of each mnemonic.
macro_rules! both_widths {
    (@ ($define:ident [$($parameter:ident)*] $operands:literal $wide_operands:literal)
     $feature:literal $Narrow:ident $wide_feature:literal $Wide:ident
     { $($narrow:ident $wide:ident $op:literal;)* }) => {
        $define! {
            $feature ($($parameter: $Narrow),*) -> $Narrow $operands { $($narrow $op;)* }
            $wide_feature ($($parameter: $Wide),*) -> $Wide $wide_operands { $($wide concat!("v", $op);)* }
        }
    };
    ($form:tt $($feature:literal $Narrow:ident $wide_feature:literal $Wide:ident $table:tt)*) => {
        $(both_widths! { @ $form $feature $Narrow $wide_feature $Wide $table })*
    };
}

/// Functions that are written in Rust.
macro_rules! functions {
    ($($feature:literal { $($name:ident $parameters:tt $(-> $Result:ty)? = $result:expr;)* })*) => {
        $($(#[inline] #[target_feature(enable = $feature)] pub fn $name $parameters $(-> $Result)? { $result })*)*
    };
}

macro_rules! unsafe_functions {
    ($($name:ident $(| $alias:ident)* ($($parameters:tt)*) $(-> $Result:ty)? = $result:expr;)*) => {$(
        #[inline] pub unsafe fn $name($($parameters)*) $(-> $Result)? { unsafe { $result } }
        $(pub use self::$name as $alias;)*
    )*};
}
