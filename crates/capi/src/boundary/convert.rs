//! Declares the functions of the C API with Rust types, and converts their arguments and results.

use super::expose::boxed_int;
use crate::prelude::*;

/// Exports functions under their own names.
///
/// A body gives the result, and may use `?`: an error becomes the pending one, and the function returns its type's
/// failure. One without a result returns 0 or -1, which the caller of a `void` function never reads.
macro_rules! api {
    ($($(#[$attribute:meta])* fn $name:ident($($parameter:ident: $kind:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[allow(unused_parens, clippy::double_parens, clippy::needless_question_mark, clippy::unit_arg)]
        pub unsafe extern "C" fn $name($($parameter: <$kind as FromC>::Raw),*) -> <($($result)?) as ToC>::Raw {
            returned::<($($result)?)>(|| {
                $(let $parameter = <$kind as FromC>::from_c($parameter)?;)*
                Ok($body)
            })
        }
    )*};
}

#[inline(always)]
pub fn returned<R: ToC>(work: impl FnOnce() -> PyResult<R>) -> R::Raw {
    work().map_or_else(
        |error| {
            thread_state::raise(error);
            R::FAILURE
        },
        R::into_c,
    )
}

pub trait FromC: Sized {
    type Raw;
    unsafe fn from_c(raw: Self::Raw) -> PyResult<Self>;
}

pub trait ToC {
    type Raw;
    const FAILURE: Self::Raw;
    fn into_c(self) -> Self::Raw;
}

/// A C string, as a Python one.
pub struct Name(pub Ref<Str>);

/// A reference that the function takes over, if it is not null.
pub struct Stolen(pub Option<Obj>);

/// An object that stays the very one that C code passed, even if it is a boxed number.
pub struct Held(pub Obj);

/// A value for a dict. C code may go on borrowing it from there, so it keeps its box unless that is immortal.
pub struct Stored(pub Obj);

/// A C string that may be null.
pub type Chars = *const c_char;

/// Exported data that holds pointers.
#[repr(transparent)]
pub struct Shared<T>(pub T);

// SAFETY: Rust never writes the value, nor follows its pointers.
unsafe impl<T> Sync for Shared<T> {}

/// A null argument usually comes from a call that failed, whose error then stands.
#[cold]
pub fn null_argument() -> Exc {
    thread_state::current().take_error().unwrap_or_else(|| error!(SystemError, "null argument to internal routine"))
}

#[cold]
pub fn bad_call() -> Exc {
    error!(SystemError, "bad argument to internal function")
}

#[cold]
pub fn bad_argument() -> Exc {
    type_error!("bad argument type for built-in operation")
}

#[inline]
pub fn present<T>(pointer: *const T) -> PyResult<*mut T> {
    if pointer.is_null() { Err(null_argument()) } else { Ok(pointer.cast_mut()) }
}

pub unsafe fn c_bytes<'a>(text: Chars) -> &'a [u8] {
    if text.is_null() { &[] } else { CStr::from_ptr(text).to_bytes() }
}

pub unsafe fn c_text<'a>(text: Chars) -> std::borrow::Cow<'a, str> {
    String::from_utf8_lossy(c_bytes(text))
}

/// An array that may be null if it is empty.
pub unsafe fn array<'a, T>(start: *const T, length: isize) -> PyResult<&'a [T]> {
    match length {
        0 => Ok(&[]),
        1.. if !start.is_null() => Ok(std::slice::from_raw_parts(start, length as usize)),
        _ => Err(bad_call()),
    }
}

pub fn utf8(bytes: &[u8]) -> PyResult<Ref<Str>> {
    if bytes.is_ascii() {
        Ok(Str::from_text(Text::Latin1(bytes)))
    } else {
        krait_builtins_text::decode(bytes, "utf-8", "strict")
    }
}

/// Writes a result where the caller asked for it, if it did.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        place.write(value);
    }
}

/// Writes a new reference or null, and says which.
pub unsafe fn store_found(place: *mut P, found: PyResult<Option<Obj>>) -> PyResult<bool> {
    store(place, null_mut());
    Ok(found?.map(|value| (!place.is_null()).then(|| place.write(give(value)))).is_some())
}

/// The address of an object that something else keeps alive.
pub fn address<T>(object: &Ref<T>) -> P {
    object.pointer()
}

/// Calls a builtin class's own method, whatever a subclass has put in its place.
pub fn call_own<T: Payload>(name: &Ref<Str>, values: &[Obj]) -> PyResult<Obj> {
    T::class().as_obj().get_attr(name)?.call(values)
}

/// Calls a function of a module.
pub fn call_in(module: &str, name: &Ref<Str>, values: &[Obj]) -> PyResult<Obj> {
    interpreter().import_from(module, name)?.call(values)
}

macro_rules! from_c {
    ($(impl $(<[$($generics:tt)*]>)? for $target:ty: $raw:ty = |$value:ident| $body:expr;)*) => {$(
        impl$(<$($generics)*>)? FromC for $target {
            type Raw = $raw;
            #[inline]
            unsafe fn from_c($value: $raw) -> PyResult<Self> {
                $body
            }
        }
    )*};
}

from_c! {
    impl for Obj: P = |raw| Ok(own(present(raw)?));
    impl for Option<Obj>: P = |raw| Ok((!raw.is_null()).then(|| own(raw)));
    impl for Held: P = |raw| Ok(Self(Obj::clone(&peek(present(raw)?))));
    impl for Stored: P = |raw| {
        let held = Held::from_c(raw)?.0;
        Ok(Self(if held.reference_count().is_none() { own(raw) } else { held }))
    };
    impl for Stolen: P = |raw| Ok(Self((!raw.is_null()).then(|| Obj::from_pointer(raw))));
    impl<[T: Payload]> for Ref<T>: P = |raw| {
        Obj::from_c(raw)?.downcast().map_err(|_| if T::FAMILY == flags::STR { bad_argument() } else { bad_call() })
    };
    impl<[T: Payload]> for Option<Ref<T>>: P = |raw| (!raw.is_null()).then(|| Ref::from_c(raw)).transpose();
    impl for Name: Chars = |raw| utf8(c_bytes(present(raw)?)).map(|text| Self(text.interned_twin().unwrap_or(text)));
    impl for &str: Chars = |raw| str::from_utf8(c_bytes(present(raw)?)).map_err(|_| bad_argument());
    impl for Option<&str>: Chars = |raw| (!raw.is_null()).then(|| <&str>::from_c(raw)).transpose();
    impl for bool: c_int = |raw| Ok(raw != 0);
    impl<[T]> for *mut T: Self = |raw| Ok(raw);
    impl<[T]> for *const T: Self = |raw| Ok(raw);
}

macro_rules! to_c {
    ($(impl $(<[$($generics:tt)*]>)? for $source:ty: $raw:ty, $failure:expr => |$value:pat_param| $body:expr;)*) => {$(
        impl$(<$($generics)*>)? ToC for $source {
            type Raw = $raw;
            const FAILURE: $raw = $failure;
            #[inline]
            fn into_c(self) -> $raw {
                let $value = self;
                $body
            }
        }
    )*};
}

to_c! {
    impl for Obj: P, null_mut() => |value| match value.tagged_int() {
        Some(small) => boxed_int(small).into_word().pointer(),
        None => give(value),
    };
    impl for Option<Obj>: P, null_mut() => |value| value.map_or(null_mut(), give);
    impl<[T]> for Ref<T>: P, null_mut() => |value| give(value);
    impl for (): c_int, -1 => |()| 0;
    impl for bool: c_int, -1 => |value| value.into();
    impl<[T]> for *mut T: Self, null_mut() => |value| value;
    impl<[T]> for *const T: Self, null() => |value| value;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        from_c! { impl for $number: Self = |raw| Ok(raw); }
        to_c! { impl for $number: Self, -1i8 as $number => |value| value; }
    )*};
}

numbers!(u8, i32, u32, i64, u64, isize, usize, f64);
