//! Turns the results of system calls into Python results.
//!
//! Invariant: a negative result means failure, with the reason in `errno`.

use std::io;

use krait_object::prelude::*;

pub trait Status: Copy + PartialOrd + Default + Send {}

impl<T: Copy + PartialOrd + Default + Send> Status for T {}

pub fn outcome<T: Status>(status: T) -> io::Result<T> {
    if status < T::default() { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// Checks a call that was made with the lock held.
pub fn check<T: Status>(status: T) -> PyResult<T> {
    Ok(outcome(status)?)
}

/// Makes a call without the lock, and again after each signal whose handler returns.
pub fn attempt<T: Status>(call: &mut (dyn FnMut() -> T + Send)) -> PyResult<io::Result<T>> {
    interpreter().blocking(|| outcome(call()))
}

/// Like [`attempt`], with failure as an `OSError`.
pub fn blocking<T: Status>(mut call: impl FnMut() -> T + Send) -> PyResult<T> {
    Ok(attempt(&mut call)??)
}

/// Bytes of at most `limit`, of which `fill` says how many it wrote.
pub fn receive(limit: usize, fill: impl FnOnce(&mut [u8]) -> PyResult<isize>) -> PyResult<Ref<Bytes>> {
    let mut count = Ok(0);
    let bytes = Bytes::build(limit, |buffer| count = fill(buffer))?;
    let count = (count? as usize).min(limit);
    Ok(if count == limit { bytes } else { Bytes::new(&bytes[..count]) })
}

/// Warns that an object was dropped while it held a resource of the system.
pub fn warn_unclosed(message: String, source: &Obj) -> PyResult<()> {
    let arguments = [message.into_obj(), exc::ResourceWarning.class().to_obj(), Obj::int(1), source.clone()];
    interpreter().import_from("_warnings", name!("warn"))?.call(&arguments).map(drop)
}

/// An integer for a C type that has no sign.
pub fn unsigned<T: TryFrom<i64>>(value: &Obj, c_type: &str) -> PyResult<T> {
    match value.to_clamped()? as i64 {
        ..0 => Err(value_error!("Cannot convert negative int")),
        value => value.try_into().map_err(|_| error!(OverflowError, "Python int too large for C {c_type}")),
    }
}
