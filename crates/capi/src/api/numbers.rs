//! Operators and conversions on any number.

use krait_object::types::{Complex, Slice};

use super::objects::call_builtin;
use crate::prelude::*;

/// The very same object if it is of the class already, which saves boxing it again.
#[inline]
unsafe fn converted(value: P, class: &Type) -> PyResult<P> {
    if peek(present(value)?).class().is(class) {
        return Ok(super::objects::Py_NewRef(value));
    }
    class.as_obj().call1(&own(value)).map(give)
}

macro_rules! operators {
    ($($op:ident $plain:ident $in_place:ident),*) => { api! {$(
        fn $plain(left: Obj, right: Obj) -> Obj { left.binary(BinaryOp::$op, &right)? }
        fn $in_place(left: Obj, right: Obj) -> Obj { left.in_place(BinaryOp::$op, &right)? }
    )*}};
}

operators!(
    Add PyNumber_Add PyNumber_InPlaceAdd,
    And PyNumber_And PyNumber_InPlaceAnd,
    FloorDiv PyNumber_FloorDivide PyNumber_InPlaceFloorDivide,
    LShift PyNumber_Lshift PyNumber_InPlaceLshift,
    MatMul PyNumber_MatrixMultiply PyNumber_InPlaceMatrixMultiply,
    Mul PyNumber_Multiply PyNumber_InPlaceMultiply,
    Mod PyNumber_Remainder PyNumber_InPlaceRemainder,
    Or PyNumber_Or PyNumber_InPlaceOr,
    RShift PyNumber_Rshift PyNumber_InPlaceRshift,
    Sub PyNumber_Subtract PyNumber_InPlaceSubtract,
    TrueDiv PyNumber_TrueDivide PyNumber_InPlaceTrueDivide,
    Xor PyNumber_Xor PyNumber_InPlaceXor
);

api! {
    fn PyNumber_Power(base: Obj, exponent: Obj, modulus: Obj) -> Obj { base.power(&exponent, &modulus)? }
    fn PyNumber_Divmod(left: Obj, right: Obj) -> Obj { left.divmod(&right)? }
    fn PyNumber_Negative(value: Obj) -> Obj { value.negative()? }
    fn PyNumber_Positive(value: Obj) -> Obj { value.positive()? }
    fn PyNumber_Absolute(value: Obj) -> Obj { value.absolute()? }
    fn PyNumber_Invert(value: Obj) -> Obj { value.invert()? }
    fn PyIndex_Check(value: Obj) -> bool { value.has_index() }
    fn PyNumber_Long(value: P) -> P { converted(value, Int::class())? }
    fn PyNumber_Float(value: P) -> P { converted(value, Float::class())? }

    fn PyNumber_Index(value: Held) -> Obj {
        if value.0.exact::<Int>().is_some() { value.0 } else { value.0.to_index()? }
    }

    fn PyNumber_InPlacePower(base: Obj, exponent: Obj, modulus: Obj) -> Obj {
        if modulus.is_none() { base.in_place(BinaryOp::Pow, &exponent)? } else { base.power(&exponent, &modulus)? }
    }

    fn PyNumber_Check(value: Option<Obj>) -> bool {
        let converts = |value: &Obj| [Slot::Index, Slot::Int, Slot::Float].iter().any(|&slot| value.class().slots().has(slot));
        value.is_some_and(|value| converts(&value) || value.is_a::<Complex>())
    }

    fn PyNumber_AsSsize_t(value: Obj, overflow: Option<Ref<Type>>) -> isize {
        let index = value.to_index()?;
        match (index.parse::<IntView>()?, overflow) {
            (IntView::Big(_), Some(class)) => {
                let message = format!("cannot fit '{}' into an index-sized integer", value.class().name());
                return Err(class.raise(Tuple::new([message.into_obj()])));
            }
            (index, _) => index.clamped() as isize,
        }
    }

    fn PyNumber_ToBase(value: Obj, base: c_int) -> Obj {
        let function = match base {
            2 => name!("bin"),
            8 => name!("oct"),
            10 => name!("repr"),
            16 => name!("hex"),
            _ => return Err(error!(SystemError, "PyNumber_ToBase: base must be 2, 8, 10 or 16")),
        };
        call_builtin(function, &[value.to_index()?])?
    }

    /// Unlike most, it returns 0 when it fails.
    fn _PyEval_SliceIndex(value: Obj, index: *mut isize) -> bool {
        Slice::bound(&value, index.read()).map(|bound| index.write(bound)).map_err(thread_state::raise).is_ok()
    }
}
