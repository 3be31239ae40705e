//! What a connection reads from and writes to: memory, or a socket.
//!
//! Invariant: neither ever blocks, whatever the socket's own mode. So one thread can write while another waits to read.

use std::cell::Cell;
use std::sync::OnceLock;

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::errors;
use crate::sys::*;

const CTRL_SET_EOF_RETURN: c_int = 130;

/// A buffer between the program and a TLS connection.
#[py_class("_ssl.MemoryBIO")]
pub struct MemoryBio {
    bio: Owned<BIO>,
    is_ended: Cell<bool>,
}

impl MemoryBio {
    /// A new reference, for a connection to own.
    pub fn share(&self) -> *mut BIO {
        // SAFETY: the BIO is valid.
        unsafe { BIO_up_ref(self.bio.get()) };
        self.bio.get()
    }
}

#[py_methods]
impl MemoryBio {
    fn __new__(class: &Type) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { bio: memory_bio()?, is_ended: false.into() })
    }

    /// Take size bytes, or all that there are.
    fn read(&self, #[arg(default = -1)] size: isize) -> PyResult<Ref<Bytes>> {
        let size = self.pending().min(size as usize).min(c_int::MAX as usize);
        Bytes::build(size, |bytes| {
            // SAFETY: the pointer and the size describe the slice, and the BIO has that much.
            _ = (size > 0).then(|| unsafe { BIO_read(self.bio.get(), bytes.as_mut_ptr().cast(), size as c_int) })
        })
    }

    /// Add bytes, and return their number.
    fn write(&self, b: Buffer) -> PyResult<c_int> {
        let length =
            c_int::try_from(b.len()).map_err(|_| error!(OverflowError, "string longer than {} bytes", c_int::MAX))?;
        if self.is_ended.get() {
            return Err(errors::plain("cannot write() after write_eof()"));
        }
        // SAFETY: the pointer and the length describe the buffer.
        if length > 0 && unsafe { BIO_write(self.bio.get(), b.as_ptr().cast(), length) } != length {
            return Err(errors::latest());
        }
        Ok(length)
    }

    /// Say that no more bytes will be added.
    fn write_eof(&self) {
        self.is_ended.set(true);
        // SAFETY: the BIO is valid, and this request takes only a number.
        unsafe { BIO_ctrl(self.bio.get(), CTRL_SET_EOF_RETURN, 0, null_mut()) };
    }

    /// How many bytes there are to read.
    #[py(getter)]
    fn pending(&self) -> usize {
        // SAFETY: the BIO is valid.
        unsafe { BIO_ctrl_pending(self.bio.get()) }
    }

    /// Whether the last byte has been read.
    #[py(getter)]
    fn eof(&self) -> bool {
        self.is_ended.get() && self.pending() == 0
    }
}

/// The state of a socket's BIO.
#[derive(Default)]
pub struct Wire {
    pub fd: Cell<c_int>,
    pub errno: Cell<c_int>,
    is_ended: Cell<bool>,
}

/// Makes a call on the socket, and marks the BIO if it should be tried again.
unsafe fn transfer(bio: *mut BIO, direction: c_int, call: impl FnOnce(&Wire) -> isize) -> c_int {
    // SAFETY: the BIO was made by `Wire::bio`, whose caller keeps the wire alive.
    unsafe {
        let wire = &*BIO_get_data(bio).cast::<Wire>();
        BIO_clear_retry_flags(bio);
        let count = call(wire);
        match *libc::__errno_location() {
            _ if count >= 0 => {}
            libc::EAGAIN | libc::EINTR | libc::ENOTCONN | libc::EINPROGRESS => {
                BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY)
            }
            number => wire.errno.set(number),
        }
        count as c_int
    }
}

unsafe extern "C" fn send(bio: *mut BIO, data: *const c_char, length: c_int) -> c_int {
    // SAFETY: OpenSSL passes a buffer of this length.
    unsafe {
        transfer(bio, BIO_FLAGS_WRITE, |wire| {
            libc::send(wire.fd.get(), data.cast(), length as usize, libc::MSG_DONTWAIT)
        })
    }
}

unsafe extern "C" fn receive(bio: *mut BIO, room: *mut c_char, length: c_int) -> c_int {
    // SAFETY: OpenSSL passes a buffer of this length.
    unsafe {
        transfer(bio, BIO_FLAGS_READ, |wire| {
            let count = libc::recv(wire.fd.get(), room.cast(), length as usize, libc::MSG_DONTWAIT);
            wire.is_ended.set(count == 0 && length > 0);
            count
        })
    }
}

unsafe extern "C" fn control(bio: *mut BIO, request: c_int, _: c_long, _: *mut c_void) -> c_long {
    match request {
        // SAFETY: as in `transfer`.
        BIO_CTRL_EOF => unsafe { &*BIO_get_data(bio).cast::<Wire>() }.is_ended.get().into(),
        _ => (request == BIO_CTRL_FLUSH).into(),
    }
}

impl Wire {
    /// # Safety
    /// The wire must stay where it is for as long as the BIO is used.
    pub unsafe fn bio(&self) -> PyResult<*mut BIO> {
        static METHOD: OnceLock<usize> = OnceLock::new();
        // SAFETY: the method is filled in before its first use and never freed; the rest is the caller's promise.
        unsafe {
            let method = METHOD.get_or_init(|| {
                let method = BIO_meth_new(0, c"krait socket".as_ptr());
                if !method.is_null() {
                    BIO_meth_set_write__fixed_rust(method, Some(send));
                    BIO_meth_set_read__fixed_rust(method, Some(receive));
                    BIO_meth_set_ctrl__fixed_rust(method, Some(control));
                }
                method as usize
            });
            let bio = Some(*method)
                .filter(|&method| method != 0)
                .map(|method| BIO_new(method as _))
                .filter(|bio| !bio.is_null());
            let bio = bio.ok_or_else(memory_error)?;
            BIO_set_data(bio, std::ptr::from_ref(self).cast_mut().cast());
            BIO_set_init(bio, 1);
            Ok(bio)
        }
    }
}
