//! A safe handle on one zlib stream.
//!
//! Invariant: the library's pointers into input and output are used only during the call that set them.

use std::ffi::CStr;

use krait_object::prelude::*;
use libz_rs_sys::{self as z, Z_BUF_ERROR, Z_MEM_ERROR, Z_NEED_DICT, Z_OK, Z_STREAM_END, Z_STREAM_ERROR, z_stream};

use super::zlib_error;
use crate::engine::{Engine, Room, Status};

const WRONG_DICTIONARY: i64 = i64::MIN;
const STREAM_SIZE: i32 = size_of::<z_stream>() as i32;

pub struct Stream {
    raw: Box<z_stream>,
    compresses: bool,
    /// What a decompressor uses if the data asks for a dictionary.
    dictionary: Option<Vec<u8>>,
}

// SAFETY: the library's state belongs to this stream alone, and to no thread.
unsafe impl Send for Stream {}

impl Stream {
    fn blank(compresses: bool, dictionary: Option<Vec<u8>>) -> Self {
        Self { raw: Box::default(), compresses, dictionary }
    }

    /// The options are the level, the method, the window bits, the memory level and the strategy. Fails with zlib's status.
    pub fn compressor(
        [level, method, window, memory, strategy]: [i32; 5],
        dictionary: Option<&[u8]>,
    ) -> Result<Self, i32> {
        let mut stream = Self::blank(true, None);
        // SAFETY: the stream is fresh, and the version and size are the library's own.
        succeeded(unsafe {
            z::deflateInit2_(&mut *stream.raw, level, method, window, memory, strategy, z::zlibVersion(), STREAM_SIZE)
        })?;
        if let Some(dictionary) = dictionary {
            // SAFETY: the stream is initialised, and the pointer and the length describe part of the slice.
            succeeded(unsafe {
                z::deflateSetDictionary(&mut *stream.raw, dictionary.as_ptr(), narrow(dictionary.len()))
            })?;
        }
        Ok(stream)
    }

    pub fn decompressor(window: i32, dictionary: Option<&[u8]>) -> Result<Self, i32> {
        let mut stream = Self::blank(false, dictionary.map(<[u8]>::to_vec));
        // SAFETY: the stream is fresh, and the version and size are the library's own.
        succeeded(unsafe { z::inflateInit2_(&mut *stream.raw, window, z::zlibVersion(), STREAM_SIZE) })?;
        // Raw data has no header in which to ask.
        succeeded(if window < 0 { stream.offer_dictionary().unwrap_or(Z_OK) } else { Z_OK }).map(|()| stream)
    }

    fn offer_dictionary(&mut self) -> Option<i32> {
        let dictionary = self.dictionary.as_ref()?;
        // SAFETY: the stream is initialised, and the pointer and the length describe part of the vector.
        Some(unsafe { z::inflateSetDictionary(&mut *self.raw, dictionary.as_ptr(), narrow(dictionary.len())) })
    }

    pub fn duplicate(&mut self) -> PyResult<Self> {
        let mut copy = Self::blank(self.compresses, self.dictionary.clone());
        // SAFETY: the source is initialised, and the copy is fresh.
        let status = unsafe {
            if self.compresses {
                z::deflateCopy(&mut *copy.raw, &mut *self.raw)
            } else {
                z::inflateCopy(&mut *copy.raw, &*self.raw)
            }
        };
        if status == Z_OK { Ok(copy) } else { Err(self.failure_while(status, "copying a stream")) }
    }

    fn failure_while(&self, status: i32, activity: &str) -> Exc {
        // SAFETY: the message is null or a static C string.
        let message = (!self.raw.msg.is_null()).then(|| unsafe { CStr::from_ptr(self.raw.msg) }.to_string_lossy());
        failure(status, activity, message.as_deref())
    }
}

// SAFETY: the library counts down the room as it fills it.
unsafe impl Engine for Stream {
    fn run(&mut self, input: &[u8], room: Room<'_>, flush: i32) -> (usize, usize, Status) {
        let raw = &mut *self.raw;
        (raw.next_in, raw.avail_in) = (input.as_ptr(), input.len() as u32);
        (raw.next_out, raw.avail_out) = (room.as_mut_ptr().cast(), room.len() as u32);
        // SAFETY: the stream is initialised, and points at the input and the room.
        let code = unsafe { if self.compresses { z::deflate(raw, flush) } else { z::inflate(raw, flush) } };
        let (consumed, produced) = (input.len() - raw.avail_in as usize, room.len() - raw.avail_out as usize);
        let status = match code {
            Z_NEED_DICT if let Some(code) = self.offer_dictionary() => {
                if code == Z_OK {
                    Status::Busy
                } else {
                    Status::Failed(WRONG_DICTIONARY)
                }
            }
            Z_OK | Z_BUF_ERROR => Status::Waiting,
            Z_STREAM_END => Status::Ended,
            _ => Status::Failed(code.into()),
        };
        (consumed, produced, status)
    }

    fn failure(&self, code: i64) -> Exc {
        match code {
            WRONG_DICTIONARY => self.failure_while(z::Z_DATA_ERROR, "setting zdict"),
            _ => {
                self.failure_while(code as i32, if self.compresses { "compressing data" } else { "decompressing data" })
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again, and the library accepts one that was never initialised.
        unsafe { if self.compresses { z::deflateEnd(&mut *self.raw) } else { z::inflateEnd(&mut *self.raw) } };
    }
}

pub fn failure(status: i32, activity: &str, message: Option<&str>) -> Exc {
    let general = match status {
        Z_MEM_ERROR => return memory_error(),
        Z_BUF_ERROR => Some("incomplete or truncated stream"),
        Z_STREAM_ERROR => Some("inconsistent stream state"),
        z::Z_DATA_ERROR => Some("invalid input data"),
        _ => None,
    };
    zlib_error(format!(
        "Error {status} while {activity}{}",
        message.or(general).map_or(String::new(), |message| format!(": {message}"))
    ))
}

fn succeeded(status: i32) -> Result<(), i32> {
    if status == Z_OK { Ok(()) } else { Err(status) }
}

fn narrow(length: usize) -> u32 {
    length.try_into().unwrap_or(u32::MAX)
}
