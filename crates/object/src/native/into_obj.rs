//! Converts Rust values, and the results of native functions, to Python values.

use krait_numeric::IBig;

use crate::prelude::*;

/// `()` and `None` become `None`, a `Vec` a list, and a Rust tuple a tuple.
pub trait IntoObj {
    fn into_obj(self) -> Obj;
}

macro_rules! conversions {
    ($(impl $(<[$($generics:tt)*]>)? for $source:ty = |$value:pat_param| $body:expr;)*) => {$(
        impl$(<$($generics)*>)? IntoObj for $source {
            #[inline(always)]
            fn into_obj(self) -> Obj {
                let $value = self;
                $body
            }
        }
    )*};
}

conversions! {
    impl for Obj = |value| value;
    impl for &Obj = |value| value.clone();
    impl<[T]> for Ref<T> = |value| value.into();
    impl<[T]> for &Ref<T> = |value| value.to_obj();
    impl for &Type = |class| class.to_obj();
    impl for () = |()| none();
    impl for bool = |value| Obj::bool(value);
    impl for f64 = |value| Obj::float(value);
    impl for i64 = |value| Obj::int(value);
    impl for isize = |value| Obj::int(value as i64);
    impl for i32 = |value| Obj::int(value.into());
    impl for i16 = |value| Obj::int(value.into());
    impl for u32 = |value| Obj::int(value.into());
    impl for u16 = |value| Obj::int(value.into());
    impl for u8 = |value| Obj::int(value.into());
    impl for usize = |value| (value as u64).into_obj();
    impl for u64 = |value| i64::try_from(value).map_or_else(|_| i128::from(value).into_obj(), Obj::int);
    impl for i128 = |value| i64::try_from(value).map_or_else(|_| Obj::big_int(value.into()), Obj::int);
    impl for IBig = |value| Obj::big_int(value);
    impl for krait_numeric::UBig = |value| Obj::big_int(value.into());
    impl for krait_numeric::complex::Complex = |value| Ref::new(crate::types::Complex { real: value.re, imag: value.im }).into();
    impl for IntView<'_> = |value| value.to_obj();
    impl for &str = |text| Str::new(text).into();
    impl for String = |text| Str::new(&text).into();
    impl for Text<'_> = |text| Str::from_text(text).into();
    impl for TextBuf = |text| text.as_text().into_obj();
    impl<[T: IntoObj]> for Option<T> = |value| value.map_or_else(none, T::into_obj);
    impl<[T: IntoObj]> for Vec<T> = |items| List::new(items.into_iter().map(T::into_obj).collect()).into();
}

macro_rules! tuple_conversions {
    ($(($($item:ident $value:ident),*))*) => {
        conversions! {$(impl<[$($item: IntoObj),*]> for ($($item,)*) = |($($value,)*)| Tuple::new([$($value.into_obj()),*]).into();)*}
    };
}

tuple_conversions!((A a)(A a, B b)(A a, B b, C c)(A a, B b, C c, D d)(A a, B b, C c, D d, E e)(A a, B b, C c, D d, E e, F f));

/// What a native function may return.
pub trait IntoResult {
    fn into_result(self) -> PyResult<Obj>;
}

impl<T: IntoObj> IntoResult for T {
    #[inline(always)]
    fn into_result(self) -> PyResult<Obj> {
        Ok(self.into_obj())
    }
}

impl<T: IntoObj> IntoResult for PyResult<T> {
    #[inline(always)]
    fn into_result(self) -> PyResult<Obj> {
        self.map(T::into_obj)
    }
}

/// What a slot with a Rust result may return: the value, or a `PyResult` of it.
pub trait Outcome<T> {
    fn outcome(self) -> PyResult<T>;
}

impl<T> Outcome<T> for T {
    #[inline(always)]
    fn outcome(self) -> PyResult<T> {
        Ok(self)
    }
}

impl<T> Outcome<T> for PyResult<T> {
    #[inline(always)]
    fn outcome(self) -> Self {
        self
    }
}
