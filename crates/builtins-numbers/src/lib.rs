//! The methods of `int`, `bool`, `float` and `complex`, and the builtin functions on numbers.
//!
//! Invariant: this crate converts arguments and results; the arithmetic itself is in `krait-numeric`.
#![forbid(unsafe_code)]

mod boolean;
mod complex;
mod float;
mod functions;
mod int;
mod text;

pub use complex::to_complex;
pub use float::{to_whole, truncate};
pub use int::{int_digits, to_int};
use krait_object::prelude::*;
use krait_object::types::{Bool, Complex};
pub use text::to_ascii;

/// Gives the number classes their methods. Call it before the interpreter starts.
pub fn install() {
    extend::<Int, int::IntMethods>();
    extend::<Int, int::IntOperators>();
    extend::<Bool, boolean::BoolMethods>();
    extend::<Float, float::FloatMethods>();
    extend::<Float, float::FloatOperators>();
    extend::<Complex, complex::ComplexMethods>();
    extend::<Complex, complex::ComplexOperators>();
}

pub fn add_builtins(builtins: &Ref<Module>) -> PyResult<()> {
    [Int::class(), Bool::class(), Float::class(), Complex::class()]
        .into_iter()
        .try_for_each(|class| builtins.add_type(class))?;
    builtins.add_functions::<functions::NumberFunctions>()
}

/// What an alternative constructor returns: the value itself, or for a subclass, the class called on it.
fn as_instance_of<T: Payload>(class: &Type, value: Obj) -> PyResult<Obj> {
    if class.is_exactly::<T>() { Ok(value) } else { class.as_obj().call1(&value) }
}

/// Declares a block of operators and their reflections. Each function takes the two operands as
/// `$operand` converts them; if it gives `None` for either, the result is `NotImplemented`.
macro_rules! operators {
    ($class:ident, $block:ident, $operand:ident: $($name:ident $reflected:ident = $function:expr;)*) => {
        #[py_methods($class)]
        impl $block {
            $(
                pub(crate) fn $name(this: &Obj, other: &Obj) -> PyResult<Obj> {
                    let Some(right) = $operand(other)? else { return Ok(not_implemented()) };
                    let Some(left) = $operand(this)? else { return Ok(not_implemented()) };
                    $function(left, right)
                }

                fn $reflected(this: &Obj, other: &Obj) -> PyResult<Obj> {
                    Self::$name(other, this)
                }
            )*
        }
    };
}
use operators;
