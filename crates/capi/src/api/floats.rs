//! Floats and complex numbers, and their conversion to and from text and bytes.

use krait_numeric::binary::ByteOrder;
use krait_numeric::complex::Complex as Number;
use krait_object::types::Complex;

use super::memory::copy_to_c;
use crate::prelude::*;

#[repr(C)]
pub struct CComplex(pub f64, pub f64);

impl ToC for CComplex {
    type Raw = Self;
    const FAILURE: Self = Self(-1.0, 0.0);

    fn into_c(self) -> Self {
        self
    }
}

pub fn to_complex(value: &Obj) -> PyResult<CComplex> {
    match value.cast::<Complex>() {
        Some(number) => Ok(CComplex(number.real, number.imag)),
        None => krait_builtins_numbers::to_complex(value).map(|number| CComplex(number.re, number.im)),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn PyComplex_FromCComplex(CComplex(real, imag): CComplex) -> P {
    give(Ref::new(Complex { real, imag }))
}

/// Defines arithmetic on C's complex numbers, which reports a failure through `errno`.
macro_rules! arithmetic {
    ($($name:ident $operation:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(CComplex(a, b): CComplex, CComplex(c, d): CComplex) -> CComplex {
            let operation: fn(Number, Number) -> krait_numeric::Result<Number> = $operation;
            let result = operation(Number { re: a, im: b }, Number { re: c, im: d }).unwrap_or_else(|error| {
                let overflows = matches!(error, krait_numeric::Error::Overflow(_));
                // SAFETY: each thread has its own `errno`.
                unsafe { *libc::__errno_location() = if overflows { libc::ERANGE } else { libc::EDOM } };
                Number { re: if overflows { f64::INFINITY } else { 0.0 }, im: 0.0 }
            });
            CComplex(result.re, result.im)
        }
    )*};
}

arithmetic! {
    _Py_c_sum |left, right| Ok(left + right);
    _Py_c_diff |left, right| Ok(left - right);
    _Py_c_prod |left, right| Ok(left * right);
    _Py_c_quot Number::divide;
    _Py_c_pow Number::pow;
}

/// The length of the float that some text starts with, which may be none of it.
fn float_prefix(text: &[u8]) -> usize {
    let after_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let after_digits = |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let start = after_sign(0);
    let names =
        |word: &&str| text[start..].get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word.as_bytes()));
    if let Some(word) = ["infinity", "inf", "nan"].into_iter().find(names) {
        return start + word.len();
    }
    let whole = after_digits(start);
    let end = if text.get(whole) == Some(&b'.') { after_digits(whole + 1) } else { whole };
    match text.get(end) {
        _ if whole == start && end <= start + 1 => 0,
        Some(b'e' | b'E') if after_digits(after_sign(end + 1)) > after_sign(end + 1) => {
            after_digits(after_sign(end + 1))
        }
        _ => end,
    }
}

macro_rules! packed {
    ($($size:literal $pack:ident $unpack:ident),*) => { api! {$(
        fn $pack(value: f64, place: *mut [u8; $size], is_little: bool) {
            if is_little { ByteOrder::Little } else { ByteOrder::Big }.write_float(value, &mut *place)?
        }

        fn $unpack(bytes: *const [u8; $size], is_little: bool) -> f64 {
            if is_little { ByteOrder::Little } else { ByteOrder::Big }.read_float(&*bytes)
        }
    )*}};
}

packed!(2 PyFloat_Pack2 PyFloat_Unpack2, 4 PyFloat_Pack4 PyFloat_Unpack4, 8 PyFloat_Pack8 PyFloat_Unpack8);

api! {
    fn PyFloat_FromDouble(value: f64) -> P { Float::boxed(value).into_word().pointer() }
    fn PyFloat_AsDouble(value: P) -> f64 { peek(present(value)?).to_f64()? }
    fn PyFloat_GetMax() -> f64 { f64::MAX }
    fn PyFloat_GetMin() -> f64 { f64::MIN_POSITIVE }
    fn PyFloat_GetInfo() -> Obj { interpreter().import_from("sys", name!("float_info"))? }
    fn PyLong_GetInfo() -> Obj { interpreter().import_from("sys", name!("int_info"))? }
    fn PyComplex_FromDoubles(real: f64, imag: f64) -> P { PyComplex_FromCComplex(CComplex(real, imag)) }
    fn PyComplex_AsCComplex(value: Obj) -> CComplex { to_complex(&value)? }
    fn PyComplex_RealAsDouble(value: Obj) -> f64 { to_complex(&value)?.0 }
    fn PyComplex_ImagAsDouble(value: Obj) -> f64 { to_complex(&value)?.1 }

    fn PyFloat_FromString(text: Obj) -> Obj {
        // A subclass's `__float__` has no say.
        let plain = match (text.cast::<Str>(), krait_object::types::Buffer::find(&text)) {
            (Some(string), _) => string.text().into_obj(),
            (_, Ok(Some(bytes))) => Bytes::new(&bytes).into(),
            _ => Err(type_error!("float() argument must be a string or a real number, not '{}'", text.class().name()))?,
        };
        Float::class().as_obj().call1(&plain)?
    }

    fn _Py_HashDouble(owner: Option<Obj>, value: f64) -> i64 {
        if value.is_nan() { owner.map_or(0, |owner| owner.identity_hash()) } else { krait_numeric::hash::hash_f64(value) }
    }

    fn PyOS_string_to_double(text: Chars, end: *mut Chars, overflow: Option<Ref<Type>>) -> f64 {
        let all = c_bytes(text);
        let number = &all[..float_prefix(all)];
        store(end, text.add(number.len()));
        let value = str::from_utf8(number).ok().and_then(|number| number.parse::<f64>().ok());
        let value = value.filter(|_| !end.is_null() || number.len() == all.len());
        let value = value.ok_or_else(|| value_error!("could not convert string to float: '{}'", c_text(text)))?;
        if let Some(class) = overflow.filter(|_| value.is_infinite() && number.iter().any(u8::is_ascii_digit)) {
            let message = format!("value too large to convert to float: '{}'", c_text(text));
            return Err(class.raise(Tuple::new([message.into_obj()])));
        }
        value
    }

    fn PyOS_double_to_string(value: f64, code: u8, precision: c_int, flags: c_int, kind: *mut c_int) -> *mut u8 {
        store(kind, if value.is_nan() { 2 } else { value.is_infinite().into() });
        let option = |flag: c_int, text| if flags & flag != 0 { text } else { "" };
        let digits = if code == b'r' { String::new() } else { format!(".{precision}{}", char::from(code)) };
        let spec = format!("{}{}{}{digits}", option(1, "+"), option(8, "z"), option(4, "#"));
        let mut text = Obj::float(value).format(&Str::new(&spec))?.to_string();
        let adds_point = flags & 2 != 0;
        if code == b'r' && !adds_point && text.ends_with(".0") {
            text.truncate(text.len() - 2);
        } else if adds_point && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-".contains(&byte)) {
            text.push_str(".0");
        }
        copy_to_c(text.as_bytes())?
    }
}
