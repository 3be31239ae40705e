//! Copies whole databases: to another connection, to bytes, and from bytes.

use krait_object::prelude::*;
use libsqlite3_sys as ffi;

use crate::c_string;
use crate::database::Session;
use crate::errors::Kind;

pub fn backup(
    source: &Session,
    target: &Session,
    name: &str,
    pages: i32,
    progress: Option<&Obj>,
    sleep: f64,
) -> PyResult<()> {
    let name = c_string(name)?;
    // SAFETY: both handles are open and in session, and the names are C strings.
    let backup = unsafe { ffi::sqlite3_backup_init(target.raw(), c"main".as_ptr(), source.raw(), name.as_ptr()) };
    if backup.is_null() {
        return Err(target.failure());
    }
    // SAFETY: the backup is alive until it is finished below, and the sessions keep the handles open.
    let copy = || unsafe {
        loop {
            let code = source.call(|| ffi::sqlite3_backup_step(backup, if pages == 0 { -1 } else { pages }));
            let counts = [code, ffi::sqlite3_backup_remaining(backup), ffi::sqlite3_backup_pagecount(backup)];
            progress.map(|progress| progress.call(&counts.map(i32::into_obj))).transpose()?;
            match code {
                ffi::SQLITE_OK => {}
                ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED => {
                    _ = source.call(|| ffi::sqlite3_sleep((sleep * 1000.0) as i32))
                }
                _ => return Ok(()),
            }
            interpreter().check_signals()?;
        }
    };
    let outcome: PyResult<()> = copy();
    // SAFETY: the backup is not used again.
    let code = source.call(|| unsafe { ffi::sqlite3_backup_finish(backup) });
    outcome.and_then(|()| target.check(code))
}

pub fn serialize(session: &Session, name: &str) -> PyResult<Obj> {
    let (text, mut size) = (c_string(name)?, -1);
    // SAFETY: the handle is open, and the name is a C string.
    let data = session.call(|| unsafe { ffi::sqlite3_serialize(session.raw(), text.as_ptr(), &mut size, 0) });
    if data.is_null() {
        return if size == 0 {
            Ok(Bytes::new(&[]).into())
        } else {
            Err(Kind::Operational.raise(format!("unable to serialize '{name}'")))
        };
    }
    // SAFETY: the library allocated that many bytes, for us to free.
    unsafe {
        let bytes = crate::values::to_bytes(std::slice::from_raw_parts(data, size as usize));
        ffi::sqlite3_free(data.cast());
        bytes
    }
}

pub fn deserialize(session: &Session, name: &str, data: &[u8]) -> PyResult<()> {
    let (name, size) = (c_string(name)?, data.len() as i64);
    // SAFETY: the call has no requirements.
    let copy = unsafe { ffi::sqlite3_malloc64(size as u64 + 1) }.cast::<u8>();
    if copy.is_null() {
        return Err(memory_error());
    }
    // SAFETY: the handle is open, and the copy has room for the data. The library takes it over, even if it fails.
    let code = session.call(|| unsafe {
        copy.copy_from_nonoverlapping(data.as_ptr(), data.len());
        // Pages that a statement is reading must not be replaced.
        if ffi::sqlite3_txn_state(session.raw(), name.as_ptr()) > ffi::SQLITE_TXN_NONE {
            ffi::sqlite3_free(copy.cast());
            return ffi::SQLITE_BUSY;
        }
        let flags = ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE;
        ffi::sqlite3_deserialize(session.raw(), name.as_ptr(), copy, size, size, flags)
    });
    if code == ffi::SQLITE_BUSY {
        Err(crate::errors::failure(code, c"database is locked"))
    } else {
        session.check(code)
    }
}
