//! Ints as arrays of 30-bit digits, for libraries that have big numbers of their own.

use krait_numeric::{IBig, UBig};

use super::objects::Py_DecRef;
use crate::prelude::*;

const DIGIT_BITS: usize = 30;

/// A `PyLongLayout`: the bits and the bytes in a digit, and then -1 twice, for little-endian digits and bytes.
static LAYOUT: [i8; 4] = [DIGIT_BITS as i8, 4, -1, -1];

/// A `PyLongExport`. It has either a value or digits.
#[repr(C)]
#[derive(Default)]
pub struct Export {
    value: i64,
    is_negative: bool,
    count: usize,
    digits: *const u32,
    owner: P,
}

pub struct Writer {
    is_negative: bool,
    digits: Vec<u32>,
}

fn from_digits(is_negative: bool, digits: &[u32]) -> Obj {
    let digits: Vec<_> = digits.iter().map(|&digit| UBig::from(digit)).collect();
    Obj::big_int(IBig::from_parts(is_negative.into(), UBig::from_chunks(digits.iter(), DIGIT_BITS)))
}

api! {
    fn PyLong_GetNativeLayout() -> *const i8 { LAYOUT.as_ptr() }
    fn PyLong_FreeExport(export: *mut Export) { Py_DecRef(std::mem::take(&mut (*export).owner)) }
    fn PyLongWriter_Discard(writer: *mut Writer) { drop((!writer.is_null()).then(|| Box::from_raw(writer))) }
    fn _PyLong_FromDigits(is_negative: bool, count: isize, digits: *const u32) -> Obj { from_digits(is_negative, array(digits, count)?) }

    fn PyLong_Export(object: Obj, export: *mut Export) {
        export.write(Export::default());
        let view = object.int_view().ok_or_else(|| type_error!("expect int, got {}", object.class().full_name()))?;
        export.write(match view.to_i64() {
            Some(value) => Export { value, ..Export::default() },
            None => {
                let owner = give(&object);
                let (count, digits) = (owner.byte_add(16).cast::<usize>().read() >> 3, owner.byte_add(24).cast());
                Export { value: 0, is_negative: view.is_negative(), count, digits, owner }
            }
        });
    }

    fn PyLongWriter_Create(is_negative: bool, count: isize, place: *mut *mut u32) -> *mut Writer {
        place.write(null_mut());
        let count = usize::try_from(count).ok().filter(|&count| count > 0).ok_or_else(|| value_error!("ndigits must be positive"))?;
        let mut digits = Vec::new();
        digits.try_reserve_exact(count)?;
        digits.resize(count, 0);
        place.write(digits.as_mut_ptr());
        Box::into_raw(Box::new(Writer { is_negative, digits }))
    }

    fn PyLongWriter_Finish(writer: *mut Writer) -> Obj {
        let writer = Box::from_raw(writer);
        from_digits(writer.is_negative, &writer.digits)
    }
}
