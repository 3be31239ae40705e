//! Converts Python values to the types of a native function's parameters.

use krait_numeric::IBig;

use super::Parameter;
use crate::prelude::*;

pub trait FromArg<'a>: Sized {
    fn from_arg(value: &'a Obj, parameter: Parameter) -> PyResult<Self>;
}

impl Obj {
    /// Converts as for a parameter of that type: `value.parse::<i32>()`.
    #[inline(always)]
    pub fn parse<'a, T: FromArg<'a>>(&'a self) -> PyResult<T> {
        T::from_arg(self, Parameter::OPERAND)
    }
}

#[cold]
fn not_instance(class: &Type, value: &Obj, parameter: Parameter) -> Exc {
    parameter.mismatch(&class.name(), value)
}

macro_rules! conversions {
    ($(impl $(<[$($generics:tt)*]>)? for $target:ty = |$value:ident, $parameter:tt| $body:expr;)*) => {$(
        impl<'a, $($($generics)*)?> FromArg<'a> for $target {
            #[inline(always)]
            fn from_arg($value: &'a Obj, $parameter: Parameter) -> PyResult<Self> {
                $body
            }
        }
    )*};
}

conversions! {
    impl for &'a Obj = |value, _| Ok(value);
    impl for Obj = |value, _| Ok(value.clone());
    impl<[T: Payload]> for &'a Ref<T> = |value, parameter| value.cast().ok_or_else(|| not_instance(T::class(), value, parameter));
    impl<[T: Payload]> for Ref<T> = |value, parameter| <&Self>::from_arg(value, parameter).cloned();
    impl<[T: Payload]> for &'a T = |value, parameter| <&Ref<T>>::from_arg(value, parameter).map(|handle| &**handle);
    impl for &'a str = |value, parameter| <&Str>::from_arg(value, parameter)?.as_str();
    impl for Text<'a> = |value, parameter| <&Str>::from_arg(value, parameter).map(Str::text);
    impl for IntView<'a> = |value, parameter| value.int_view().ok_or_else(|| parameter.mismatch("int", value));
    impl for IBig = |value, _| Ok(value.to_index()?.parse::<IntView>()?.to_big().into_owned());
    impl for bool = |value, _| value.is_true();
    impl for f64 = |value, _| value.to_f64();
}

/// Converts through `__index__`, and checks the range.
#[inline(never)]
fn integer_within(value: &Obj, least: i128, most: i128, c_name: &str) -> PyResult<i128> {
    let index = value.to_index()?;
    let view = index.parse::<IntView>()?;
    match i128::try_from(&*view.to_big()) {
        Ok(integer) if (least..=most).contains(&integer) => Ok(integer),
        _ if least == 0 && view.is_negative() => Err(error!(OverflowError, "can't convert negative int to unsigned")),
        _ => Err(error!(OverflowError, "Python int too large to convert to C {c_name}")),
    }
}

macro_rules! integer_conversions {
    ($($integer:ty: $c_name:literal),*) => {
        conversions! {$(
            impl for $integer = |value, _| match value.tagged_int().and_then(|small| Self::try_from(small).ok()) {
                Some(integer) => Ok(integer),
                None => integer_within(value, Self::MIN as i128, Self::MAX as i128, $c_name).map(|integer| integer as Self),
            };
        )*}
    };
}

integer_conversions!(isize: "ssize_t", i64: "long", i32: "int", i16: "short", usize: "size_t", u64: "unsigned long",
    u32: "unsigned int", u16: "unsigned short", u8: "unsigned char");
