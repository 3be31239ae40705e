//! Floats: a word when the exponent is a common one, else an object. Complex numbers.

use crate::prelude::*;
use crate::value::Word;

/// A floating-point number: float(x) converts a number or a string.
#[py_class("float", symbol = "PyFloat_Type", subclassable, no_methods, flags = flags::MATCH_SELF)]
pub struct Float(f64);

/// A complex number, with a real and an imaginary part.
#[py_class("complex", symbol = "PyComplex_Type", subclassable, no_methods)]
#[derive(Clone, Copy)]
pub struct Complex {
    pub real: f64,
    pub imag: f64,
}

impl Float {
    /// An exact float that is an object, whatever its value.
    pub fn boxed(value: f64) -> Obj {
        Ref::new(Self(value)).into()
    }

    /// An instance of `float` or of a subclass.
    pub fn new_of(class: &Type, value: f64) -> PyResult<Obj> {
        if class.is_exactly::<Self>() { Ok(Obj::float(value)) } else { Ok(Ref::new_of(class, Self(value))?.into()) }
    }
}

impl Obj {
    #[inline(always)]
    pub fn float(value: f64) -> Self {
        #[inline(never)]
        fn boxed(value: f64) -> Obj {
            Ref::new(Float(value)).into()
        }
        // SAFETY: a float word owns nothing.
        Word::from_float(value).map_or_else(|| boxed(value), |word| unsafe { Self::from_word(word) })
    }

    /// The value of a float whose class is `float` itself.
    #[inline(always)]
    pub fn exact_float(&self) -> Option<f64> {
        if self.word().is_float() { Some(self.word().float()) } else { self.exact::<Float>().map(|boxed| boxed.0) }
    }

    /// The value of a float or of an instance of a subclass.
    #[inline]
    pub fn float_value(&self) -> Option<f64> {
        if self.word().is_float() { Some(self.word().float()) } else { self.cast::<Float>().map(|boxed| boxed.0) }
    }
}
