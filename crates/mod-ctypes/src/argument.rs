//! Python values as the arguments of a C function.
//!
//! Invariant: an argument owns whatever its bytes point at.

use krait_object::prelude::*;

use crate::data::CData;
use crate::info::Kind;
use crate::scalar::{Raw, Scalar, low_bits};

/// A value that is ready to be passed to a C function.
#[py_class("_ctypes.CArgObject")]
pub struct Argument {
    pub scalar: Scalar,
    bytes: [u8; 32],
    pub kept: Obj,
}

impl Argument {
    pub fn encode(scalar: Scalar, value: &Obj) -> PyResult<Obj> {
        let (raw, kept) = scalar.encode(value)?;
        Ok(Ref::new(Self { scalar, bytes: raw.0, kept: kept.unwrap_or_default() }).into())
    }

    /// What `byref` returns.
    pub fn reference(data: &Ref<CData>, offset: isize) -> Ref<Self> {
        let bytes = Raw::of_word(data.address.get().wrapping_offset(offset) as u64).0;
        Ref::new(Self { scalar: Scalar::POINTER, bytes, kept: data.to_obj() })
    }
}

#[py_methods]
impl Argument {
    #[py(getter)]
    fn _obj(&self) -> Obj {
        self.kept.clone()
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let (code, raw) = (this.scalar.code as char, Raw(this.bytes));
        Ok(match code {
            'z' | 'Z' | 'P' => format!("<cparam '{code}' ({:#x})>", raw.word()),
            'c' if raw.0[0].is_ascii_graphic() && !b"\\'".contains(&raw.0[0]) => {
                format!("<cparam 'c' ('{}')>", raw.0[0] as char)
            }
            'c' => format!("<cparam 'c' ('\\x{:02x}')>", raw.0[0]),
            _ if this.scalar.is_integer() || "fd".contains(code) => {
                // SAFETY: a number holds no address.
                format!("<cparam '{code}' ({})>", unsafe { this.scalar.decode(raw) }?.repr()?)
            }
            _ => format!("<cparam '{code}' at {:#x}>", this.as_obj().id()),
        })
    }
}

/// The value of `_as_parameter_`, which stands in for an object.
pub fn substitute(value: &Obj) -> PyResult<Option<Obj>> {
    thread().check_stack()?;
    value.find_attr(name!("_as_parameter_"))
}

/// An argument in the form that libffi reads.
pub enum Passed {
    Scalar(Scalar, Raw, Option<Obj>),
    Record(Ref<CData>),
}

impl Passed {
    /// Gives a `py_object` the form that the C API can read.
    pub fn expose(&mut self) {
        if let Self::Scalar(Scalar { code: b'O', .. }, raw, kept) = self
            && raw.word() != 0
        {
            // SAFETY: the program answers for what a `py_object` holds.
            let exposed = krait_object::class::foreign::expose(unsafe {
                Obj::from_word(krait_object::value::Word(raw.word()).retain())
            });
            (*raw, *kept) = (Raw::of_word(exposed.word().0), Some(exposed));
        }
    }

    /// Converts a value, which is the argument at `position`, counted from 1.
    pub fn new(value: &Obj, position: usize) -> PyResult<Self> {
        let encoded = |scalar: Scalar| scalar.encode(value).map(|(raw, kept)| Self::Scalar(scalar, raw, kept));
        let holding = |scalar, raw| Ok(Self::Scalar(scalar, raw, Some(value.clone())));
        if let Some(data) = value.cast::<CData>() {
            return match data.info.kind {
                Kind::Simple(scalar) => holding(scalar, Raw::of(&data.bytes()[..scalar.size()])),
                Kind::Array => holding(Scalar::POINTER, Raw::of_word(data.address.get() as u64)),
                Kind::Pointer | Kind::Function => holding(Scalar::POINTER, Raw::of_word(data.target() as u64)),
                Kind::Record => Ok(Self::Record(data.clone())),
            };
        }
        match value.cast::<Argument>() {
            Some(argument) => holding(argument.scalar, Raw(argument.bytes)),
            None if value.is_none() => encoded(Scalar::POINTER),
            None if value.is_a::<Int>() => match value.parse::<u64>().is_ok() || value.parse::<i64>().is_ok() {
                true => holding(Scalar::INT, Raw::of_word(low_bits(value)?)),
                false => Err(error!(OverflowError, "int too long to convert")),
            },
            None if value.is_a::<Bytes>() => encoded(Scalar::new(b'z')),
            None if value.is_a::<Str>() => encoded(Scalar::new(b'Z')),
            None => {
                let other =
                    substitute(value)?.ok_or_else(|| type_error!("Don't know how to convert parameter {position}"))?;
                Self::new(&other, position)
            }
        }
    }
}
