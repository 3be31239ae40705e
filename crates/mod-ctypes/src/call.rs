//! Describes a call to libffi, and makes it.
//!
//! Invariant: an `Interface` owns every description that its `ffi_cif` points at, and does not move once it is prepared.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;

use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::value::Word;
use libffi_sys::{self as ffi, ffi_cif, ffi_type};
use smallvec::SmallVec;

use crate::argument::Passed;
use crate::data::CData;
use crate::info::{CType, Info, Kind};
use crate::scalar::{Raw, Scalar};
use crate::{KEEPS_LOCK, USES_ERRNO};

/// No calling convention passes a larger record in registers.
const LARGEST_IN_REGISTERS: usize = 64;

/// One item for each argument of a call, which seldom needs an allocation.
pub type Few<T> = SmallVec<[T; 6]>;

thread_local! {
    /// What `get_errno` returns.
    pub static PRIVATE_ERRNO: Cell<i32> = const { Cell::new(0) };
}

/// An error that a function of `memory` raised, on its way through C.
#[derive(Default)]
pub struct PendingError(pub Field<Option<Exc>>);

/// Runs `work` with the private `errno` in place of the real one, or the reverse, if the flags ask for that.
pub fn swapping_errno(flags: u32, work: impl FnOnce()) {
    // SAFETY: the location is the calling thread's own.
    let swap = || unsafe { *libc::__errno_location() = PRIVATE_ERRNO.replace(*libc::__errno_location()) };
    if flags & USES_ERRNO == 0 {
        return work();
    }
    swap();
    work();
    swap();
}

fn describe_scalar(scalar: Scalar) -> *mut ffi_type {
    match (scalar.code, scalar.size(), scalar.is_signed()) {
        _ if scalar.is_pointer() => &raw mut ffi::ffi_type_pointer,
        (b'f', ..) => &raw mut ffi::ffi_type_float,
        (b'd', ..) => &raw mut ffi::ffi_type_double,
        (b'g', ..) => &raw mut ffi::ffi_type_longdouble,
        (b'F', ..) => &raw mut ffi::ffi_type_complex_float,
        (b'D', ..) => &raw mut ffi::ffi_type_complex_double,
        (b'G', ..) => &raw mut ffi::ffi_type_complex_longdouble,
        (_, 1, true) | (b'c', ..) => &raw mut ffi::ffi_type_sint8,
        (_, 1, false) => &raw mut ffi::ffi_type_uint8,
        (_, 2, true) => &raw mut ffi::ffi_type_sint16,
        (_, 2, false) => &raw mut ffi::ffi_type_uint16,
        (_, 4, true) => &raw mut ffi::ffi_type_sint32,
        (_, 4, false) => &raw mut ffi::ffi_type_uint32,
        _ => &raw mut ffi::ffi_type_uint64,
    }
}

/// Lists the scalars of a small type, with their offsets.
fn flatten(info: &Info, offset: usize, scalars: &mut Vec<(usize, Scalar)>) -> PyResult<()> {
    thread().check_stack()?;
    match (info.kind, info.item.get()) {
        _ if info.size.get() == 0 => {}
        (Kind::Simple(scalar), _) => scalars.push((offset, scalar)),
        (Kind::Array, Some(item)) => {
            (0..info.length.get()).try_for_each(|index| flatten(&item, offset + index * item.size.get(), scalars))?;
        }
        (Kind::Record, _) => {
            info.fields.get().iter().try_for_each(|field| flatten(&field.ctype, offset + field.offset, scalars))?
        }
        _ => scalars.push((offset, Scalar::POINTER)),
    }
    Ok(())
}

/// Members that a calling convention treats as it does the record's own.
fn members(record: &Info) -> PyResult<Vec<Scalar>> {
    let mut scalars = Vec::new();
    if record.size.get() > LARGEST_IN_REGISTERS {
        return Ok(vec![Scalar::new(b'B')]);
    }
    flatten(record, 0, &mut scalars)?;
    let follows = |end: usize, &(offset, scalar): &(usize, Scalar)| {
        (end.next_multiple_of(scalar.alignment()) == offset).then(|| offset + scalar.size())
    };
    if scalars.iter().try_fold(0, follows).is_some() {
        return Ok(scalars.into_iter().map(|(_, scalar)| scalar).collect());
    }
    // Members overlap, as in a union. Each word counts as a float only if all of its members are.
    let is_float = |word| scalars.iter().all(|&(offset, scalar)| offset / 8 != word || scalar.is_float());
    Ok((0..record.size.get().div_ceil(8)).map(|word| Scalar::new(if is_float(word) { b'd' } else { b'Q' })).collect())
}

#[derive(Default)]
pub struct Interface {
    pub cif: ffi_cif,
    parameters: Few<*mut ffi_type>,
    records: Vec<(Box<ffi_type>, Vec<*mut ffi_type>)>,
}

impl Interface {
    fn describe(&mut self, info: &Info) -> PyResult<*mut ffi_type> {
        if info.kind != Kind::Record {
            return Ok(describe_scalar(info.scalar().unwrap_or(Scalar::POINTER)));
        }
        if info.size.get() == 0 {
            return Err(type_error!("a structure without fields cannot be passed by value"));
        }
        let mut elements: Vec<_> = members(info)?.into_iter().map(describe_scalar).chain([null_mut()]).collect();
        let (size, alignment) = (info.size.get(), info.alignment.get().clamp(1, 1 << 15) as u16);
        let mut record =
            Box::new(ffi_type { size, alignment, type_: ffi::FFI_TYPE_STRUCT, elements: elements.as_mut_ptr() });
        let address = &raw mut *record;
        self.records.push((record, elements));
        Ok(address)
    }

    pub fn add_parameter(&mut self, info: &Info) -> PyResult<()> {
        self.describe(info).map(|parameter| self.parameters.push(parameter))
    }

    pub fn prepare(&mut self, result: &Returns) -> PyResult<()> {
        let result = match result {
            Returns::Nothing => &raw mut ffi::ffi_type_void,
            Returns::Int(_) => describe_scalar(Scalar::INT),
            Returns::Data(ctype) => self.describe(ctype)?,
        };
        let (count, parameters) = (self.parameters.len() as u32, self.parameters.as_mut_ptr());
        // SAFETY: by the module's invariant.
        let status =
            unsafe { ffi::ffi_prep_cif(&raw mut self.cif, ffi::ffi_abi_FFI_DEFAULT_ABI, count, result, parameters) };
        if status == ffi::ffi_status_FFI_OK { Ok(()) } else { Err(error!(RuntimeError, "ffi_prep_cif failed")) }
    }
}

/// What a `restype` means.
pub enum Returns {
    Nothing,
    /// An `int`, to be given to a function if there is one.
    Int(Option<Obj>),
    Data(CType),
}

impl Returns {
    pub fn of(restype: Option<Obj>) -> Self {
        match restype {
            Some(restype) if restype.is_none() => Self::Nothing,
            Some(restype) => CType::find(&restype).map_or(Self::Int(Some(restype)), Self::Data),
            None => Self::Int(None),
        }
    }
}

struct Call(*mut ffi_cif, *const u8, *mut c_void, *mut *mut c_void);

// SAFETY: it never leaves the thread; only the interpreter lock is let go.
unsafe impl Send for Call {}

impl Call {
    fn make(self, flags: u32) {
        // SAFETY: the description matches the values, and the program answers for the function.
        swapping_errno(flags, || unsafe {
            ffi::ffi_call(
                self.0,
                std::mem::transmute::<*const u8, Option<unsafe extern "C" fn()>>(self.1),
                self.2,
                self.3,
            );
        });
    }
}

pub fn call(function: *const u8, flags: u32, arguments: &mut [Passed], returns: Returns) -> PyResult<Obj> {
    if function.is_null() {
        return Err(value_error!("NULL pointer access"));
    }
    let (mut interface, mut values, mut copies) = (Interface::default(), Few::new(), Vec::new());
    let c_api = &interpreter().services.c_api;
    if flags & KEEPS_LOCK != 0 {
        (c_api.enter)()?;
    }
    for argument in arguments {
        if flags & KEEPS_LOCK != 0 {
            argument.expose();
        }
        match argument {
            Passed::Scalar(scalar, raw, _) => {
                interface.parameters.push(describe_scalar(*scalar));
                values.push(raw.0.as_mut_ptr().cast());
            }
            Passed::Record(data) => {
                interface.add_parameter(&data.info)?;
                // The callee may change its copy, and libffi reads whole words.
                let mut copy = [data.bytes(), &[0; 16]].concat();
                values.push(copy.as_mut_ptr().cast());
                copies.push(copy);
            }
        }
    }
    interface.prepare(&returns)?;
    let size = if let Returns::Data(ctype) = &returns { ctype.size.get() } else { 0 };
    let (mut small, mut large) = (Raw::default(), Vec::new());
    if size > size_of::<Raw>() {
        large.try_reserve_exact(size.div_ceil(size_of::<Raw>()))?;
        large.resize(size.div_ceil(size_of::<Raw>()), small);
    }
    let room: *mut Raw = if large.is_empty() { &raw mut small } else { large.as_mut_ptr() };
    let call = Call(&raw mut interface.cif, function, room.cast(), values.as_mut_ptr());
    if flags & KEEPS_LOCK == 0 {
        without_lock(move || call.make(flags));
    } else {
        call.make(flags);
        (c_api.leave)()?;
        interpreter().state::<PendingError>().0.take().map_or(Ok(()), Err)?;
    }
    match returns {
        Returns::Nothing => Ok(none()),
        Returns::Int(check) => {
            let number = Scalar::INT.integer(small.word(), 32);
            check.map_or(Ok(number.clone()), |check| check.call1(&number))
        }
        Returns::Data(ctype) => match ctype.scalar().filter(|_| ctype.is_fundamental.get()) {
            // SAFETY: a function that returns an object gives up a reference to it.
            Some(Scalar { code: b'O', .. }) if small.word() != 0 => Ok(unsafe { Obj::from_word(Word(small.word())) }),
            // SAFETY: the program answers for the result's type.
            Some(scalar) => unsafe { scalar.decode(small) },
            // SAFETY: the room is at least as large as the type.
            None => CData::copy_of(&ctype, unsafe { std::slice::from_raw_parts(room.cast(), size) }).map(Obj::from),
        },
    }
}
