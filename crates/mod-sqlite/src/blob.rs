//! `Blob`, which reads and writes one stored value in place.
//!
//! Invariant: the handle is null once the blob is closed, and until then it is listed in its connection.

use std::cell::Cell;
use std::ptr::null_mut;
use std::rc::Rc;

use krait_object::prelude::*;
use krait_object::types::{Buffer, Slice};
use libsqlite3_sys as ffi;

use crate::connection::Connection;
use crate::database::{Database, Session};
use crate::errors::misuse;

pub struct Handle {
    raw: Cell<*mut ffi::sqlite3_blob>,
    database: Rc<Database>,
}

impl Handle {
    pub fn close(&self) {
        let raw = self.raw.replace(null_mut());
        // SAFETY: the blob is open or null, and is not used again.
        self.database.tidy(move || _ = unsafe { ffi::sqlite3_blob_close(raw) });
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.close();
    }
}

/// A stored value that is read and written like a file of fixed size.
#[py_class("sqlite3.Blob", weakref)]
pub struct Blob {
    connection: Ref<Connection>,
    pub handle: Rc<Handle>,
    length: usize,
    position: Cell<usize>,
}

impl Blob {
    /// The names are those of the database, the table and the column.
    pub fn open(connection: &Ref<Connection>, names: [&str; 3], row: i64, readonly: bool) -> PyResult<Ref<Self>> {
        let [database, table, column] = names.map(crate::c_string);
        let (session, database, table, column, mut raw) =
            (connection.session()?, database?, table?, column?, null_mut());
        // SAFETY: the handle is open, and the names are C strings.
        session.check(session.call(|| unsafe {
            let writes = (!readonly).into();
            ffi::sqlite3_blob_open(
                session.raw(),
                database.as_ptr(),
                table.as_ptr(),
                column.as_ptr(),
                row,
                writes,
                &mut raw,
            )
        }))?;
        // SAFETY: the blob is open.
        let length = unsafe { ffi::sqlite3_blob_bytes(raw) } as usize;
        let handle = Rc::new(Handle { raw: Cell::new(raw), database: session.database().clone() });
        Ok(Ref::new(Self { connection: connection.clone(), handle, length, position: Cell::new(0) }))
    }

    fn session(&self) -> PyResult<Session<'_>> {
        let session = self.connection.session()?;
        if self.handle.raw.get().is_null() { Err(misuse("Cannot operate on a closed blob.")) } else { Ok(session) }
    }

    fn read_at(&self, start: usize, length: usize) -> PyResult<Vec<u8>> {
        let (session, raw, mut data) = (self.session()?, self.handle.raw.get(), Vec::new());
        data.try_reserve_exact(length)?;
        data.resize(length, 0);
        // SAFETY: the blob is open, and there is room for the length.
        let code = session
            .call(|| unsafe { ffi::sqlite3_blob_read(raw, data.as_mut_ptr().cast(), length as i32, start as i32) });
        session.check(code).map(|()| data)
    }

    fn write_at(&self, start: usize, data: &[u8]) -> PyResult<()> {
        let (session, raw) = (self.session()?, self.handle.raw.get());
        if data.len() > self.length - start {
            return Err(value_error!("data longer than blob length"));
        }
        // SAFETY: the blob is open, and the pointer and the length describe the slice.
        session.check(
            session.call(|| unsafe {
                ffi::sqlite3_blob_write(raw, data.as_ptr().cast(), data.len() as i32, start as i32)
            }),
        )
    }

    fn index(&self, key: &Obj) -> PyResult<usize> {
        if !key.has_index() {
            return Err(type_error!("Blob indices must be integers"));
        }
        let index = key.to_size(&exc::IndexError)?;
        let index = if index < 0 { self.length.checked_add_signed(index) } else { Some(index as usize) };
        index.filter(|&index| index < self.length).ok_or_else(|| error!(IndexError, "Blob index out of range"))
    }

    /// Where the span of a slice starts, the span's bytes, and the places in them that the slice selects.
    fn span(&self, slice: &Slice) -> PyResult<(usize, Vec<u8>, impl ExactSizeIterator<Item = usize> + use<>)> {
        let places = slice.unpack()?.select(self.length);
        let (first, last) = (places.clone().next().unwrap_or(0), places.clone().next_back());
        let start = last.map_or(0, |last| first.min(last));
        let data = self.read_at(start, last.map_or(0, |last| first.abs_diff(last) + 1))?;
        Ok((start, data, places.map(move |place| place - start)))
    }
}

#[py_methods]
impl Blob {
    /// Close the blob.
    fn close(&self) -> PyResult<()> {
        self.connection.session().map(|_| self.handle.close())
    }

    /// Read at most length bytes from the position, or all the rest if that is negative.
    fn read(&self, #[arg(default = -1)] length: i32) -> PyResult<Obj> {
        let length = (length as usize).min(self.length - self.position.get());
        let data = self.read_at(self.position.get(), length)?;
        self.position.set((self.position.get() + length).min(self.length));
        crate::values::to_bytes(&data)
    }

    /// Write data at the position. It must fit.
    fn write(&self, data: Buffer) -> PyResult<()> {
        let start = self.position.get();
        self.write_at(start, &data).map(|()| self.position.set(start + data.len()))
    }

    /// Move the position, from the start (0), the position (1) or the end (2).
    fn seek(&self, offset: i32, #[arg(default = 0)] origin: i32) -> PyResult<()> {
        self.session()?;
        let origin = [0, self.position.get(), self.length].get(origin as usize).copied();
        let origin =
            origin.ok_or_else(|| value_error!("'origin' should be os.SEEK_SET, os.SEEK_CUR, or os.SEEK_END"))?;
        let target = offset
            .checked_add(origin as i32)
            .ok_or_else(|| error!(OverflowError, "seek offset results in overflow"))?;
        if target as usize > self.length {
            return Err(value_error!("offset out of blob range"));
        }
        self.position.set(target as usize);
        Ok(())
    }

    /// The position.
    fn tell(&self) -> PyResult<usize> {
        self.session().map(|_| self.position.get())
    }

    fn __enter__(this: &Ref<Self>) -> PyResult<&Ref<Self>> {
        this.session().map(|_| this)
    }

    fn __exit__(&self, _type: &Obj, _value: &Obj, _traceback: &Obj) -> PyResult<bool> {
        self.session().map(|_| self.handle.close()).map(|()| false)
    }

    fn __len__(&self) -> PyResult<usize> {
        self.session().map(|_| self.length)
    }

    #[py(constant, name = "__iter__")]
    fn not_iterable() {}

    fn __getitem__(&self, key: &Obj) -> PyResult<Obj> {
        self.session()?;
        let Some(slice) = key.cast::<Slice>() else { return Ok(self.read_at(self.index(key)?, 1)?[0].into_obj()) };
        let (_, data, places) = self.span(slice)?;
        crate::values::to_bytes(&places.map(|place| data[place]).collect::<Vec<_>>())
    }

    fn __setitem__(&self, key: &Obj, value: &Obj) -> PyResult<()> {
        self.session()?;
        let Some(slice) = key.cast::<Slice>() else {
            let (index, byte) = (self.index(key)?, u8::try_from(value.to_clamped()?));
            return self.write_at(index, &[byte.map_err(|_| value_error!("byte must be in range(0, 256)"))?]);
        };
        let ((start, mut data, places), new) = (self.span(slice)?, Buffer::of(value)?);
        if new.len() != places.len() {
            return Err(error!(IndexError, "Blob slice assignment is wrong size"));
        }
        places.zip(new.iter()).for_each(|(place, &byte)| data[place] = byte);
        if data.is_empty() { Ok(()) } else { self.write_at(start, &data) }
    }

    fn __delitem__(&self, key: &Obj) -> PyResult<()> {
        self.session()?;
        Err(type_error!("Blob doesn't support {} deletion", if key.is_a::<Slice>() { "slice" } else { "item" }))
    }
}
