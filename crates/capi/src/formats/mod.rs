//! The functions that take a format and any number of arguments. `variadic.c` has their entry points.

mod build;
mod parse;
mod text;
mod units;

use crate::prelude::*;

/// The arguments that are left in a `va_list`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Rest(*mut c_void);

unsafe extern "C" {
    fn krait_next_pointer(rest: Rest) -> *mut c_void;
    fn krait_next_int(rest: Rest) -> c_int;
    fn krait_next_long(rest: Rest) -> i64;
    fn krait_next_double(rest: Rest) -> f64;
}

/// Makes the linker take `variadic.c`, most of which only extensions refer to.
pub fn link() {
    std::hint::black_box(krait_next_int as *const ());
}

impl Rest {
    unsafe fn pointer<T>(self) -> *mut T {
        krait_next_pointer(self).cast()
    }

    unsafe fn int(self) -> c_int {
        krait_next_int(self)
    }

    unsafe fn long(self) -> i64 {
        krait_next_long(self)
    }

    unsafe fn double(self) -> f64 {
        krait_next_double(self)
    }
}

impl FromC for Rest {
    type Raw = Self;

    unsafe fn from_c(raw: Self) -> PyResult<Self> {
        Ok(raw)
    }
}

/// Takes a byte from the start of a format, if it is this one.
fn skip(format: &mut &[u8], byte: u8) -> bool {
    format.strip_prefix(&[byte]).map(|rest| *format = rest).is_some()
}

fn next_byte(format: &mut &[u8]) -> Option<u8> {
    format.split_off_first().copied()
}
