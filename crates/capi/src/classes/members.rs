//! Reads and writes the fields of a C structure that a `PyMemberDef` describes.

use crate::prelude::*;

pub const READ_ONLY: c_int = 1;
const STRING: c_int = 5;
pub const OBJECT: c_int = 6;
const CHAR: c_int = 7;
const STRING_IN_PLACE: c_int = 13;
const BOOL: c_int = 14;
pub const REQUIRED_OBJECT: c_int = 16;
const NONE: c_int = 20;

/// Gives `$body` the type of each kind of integer field.
macro_rules! for_integers {
    ($kind:expr, $integer:ident => $body:expr, $otherwise:expr) => {
        for_integers!($kind, $integer, $body, $otherwise; 0 => i16, 1 => i32, 2 | 17 | 19 => i64, 8 => i8, 9 => u8,
            10 => u16, 11 => u32, 12 | 18 => u64)
    };
    ($kind:expr, $integer:ident, $body:expr, $otherwise:expr; $($number:pat => $actual:ty),*) => {
        match $kind {
            $($number => { type $integer = $actual; $body })*
            _ => $otherwise,
        }
    };
}

pub unsafe fn read(object: P, member: &MemberDef) -> PyResult<Obj> {
    let field = object.byte_offset(member.offset).cast::<u8>();
    let pointer = || field.cast::<P>().read();
    Ok(match member.kind {
        3 => Obj::float(field.cast::<f32>().read().into()),
        4 => Obj::float(field.cast::<f64>().read()),
        BOOL => Obj::bool(field.read() != 0),
        CHAR => utf8(&[field.read()])?.into(),
        STRING_IN_PLACE => utf8(c_bytes(field.cast()))?.into(),
        NONE => none(),
        STRING | OBJECT if pointer().is_null() => none(),
        STRING => utf8(c_bytes(pointer().cast()))?.into(),
        REQUIRED_OBJECT if pointer().is_null() => return Err(peek(object).no_attribute(&Name::from_c(member.name)?.0)),
        OBJECT | REQUIRED_OBJECT => own(pointer()),
        kind => for_integers!(kind, T => i128::from(field.cast::<T>().read()).into_obj(), return Err(bad_call())),
    })
}

pub unsafe fn write(object: P, member: &MemberDef, value: Option<&Obj>) -> PyResult<()> {
    let field = object.byte_offset(member.offset).cast::<u8>();
    match (member.kind, value) {
        _ if member.flags & READ_ONLY != 0 => return Err(error!(AttributeError, "readonly attribute")),
        (REQUIRED_OBJECT, None) if field.cast::<P>().read().is_null() => {
            return Err(exc::AttributeError.with(&*c_text(member.name)));
        }
        (OBJECT | REQUIRED_OBJECT, _) => {
            drop(Stolen::from_c(field.cast::<P>().replace(value.map_or(null_mut(), give))))
        }
        (_, None) => return Err(type_error!("can't delete numeric/char attribute")),
        (STRING | STRING_IN_PLACE | NONE, _) => return Err(type_error!("readonly attribute")),
        (3, Some(value)) => field.cast::<f32>().write(value.to_f64()? as f32),
        (4, Some(value)) => field.cast::<f64>().write(value.to_f64()?),
        (BOOL, _) => field.write(krait_object::native::strict_bool(value)?.into()),
        (CHAR, Some(value)) => match value.cast::<Str>().and_then(|text| text.as_ascii()).map(str::as_bytes) {
            Some(&[byte]) => field.write(byte),
            _ => return Err(bad_argument()),
        },
        (kind, Some(value)) => {
            let bits = value
                .parse::<i64>()
                .or_else(|error| value.parse::<u64>().map(|bits| bits as i64).map_err(|_| error))?;
            for_integers!(kind, T => field.cast::<T>().write(bits as T), return Err(bad_call()));
        }
    }
    Ok(())
}

api! {
    fn PyMember_GetOne(object: P, member: *const MemberDef) -> Obj { read(object, &*member)? }
    fn PyMember_SetOne(object: P, member: *const MemberDef, value: Option<Obj>) { write(object, &*member, value.as_ref())? }
}
