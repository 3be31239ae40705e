//! Zstandard dictionaries: training them, and keeping their digested forms.
//!
//! Invariant: a digested form lives as long as its dictionary, which each stream that uses it keeps alive.

use std::cell::{Cell, RefCell};

use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::types::Buffer;
use zstd_sys as z;

use super::{check, zstd_error};
use crate::engine::to_bytes;

#[derive(Clone, Copy)]
pub enum Usage {
    Digested,
    Undigested,
    Prefix,
}

/// Data that primes a compressor and its decompressor.
#[py_class("compression.zstd.ZstdDict")]
pub struct Dictionary {
    pub content: Ref<Bytes>,
    id: u32,
    by_level: RefCell<Vec<(i32, *mut z::ZSTD_CDict)>>,
    for_decompression: Cell<*mut z::ZSTD_DDict>,
}

fn indigestible(class: &str) -> Exc {
    zstd_error(format!("Failed to create a {class} instance from Zstandard dictionary content."))
}

impl Dictionary {
    /// Reads a `zstd_dict` argument: a dictionary, or a pair of one and its usage.
    pub fn choose(argument: &Obj, default: Usage) -> PyResult<(Ref<Self>, Usage)> {
        let chosen = match argument.exact::<Tuple>().map(|pair| pair.as_slice()) {
            Some([dictionary, usage]) if usage.is_a::<Int>() => {
                let usages = [Usage::Digested, Usage::Undigested, Usage::Prefix];
                dictionary.cast().cloned().zip(usages.get(usage.parse::<i32>()? as usize).copied())
            }
            _ => argument.cast().cloned().zip(Some(default)),
        };
        chosen.ok_or_else(|| type_error!("zstd_dict argument should be a ZstdDict object."))
    }

    pub fn digest_for_level(&self, level: i32) -> PyResult<*mut z::ZSTD_CDict> {
        if let Some(&(_, digest)) = self.by_level.borrow().iter().find(|(known, _)| *known == level) {
            return Ok(digest);
        }
        let content = self.content.as_slice();
        // SAFETY: the pointer and the length describe the content, which the library copies.
        let digest = without_lock(|| unsafe { z::ZSTD_createCDict(content.as_ptr().cast(), content.len(), level) });
        if digest.is_null() {
            return Err(indigestible("ZSTD_CDict"));
        }
        self.by_level.borrow_mut().push((level, digest));
        Ok(digest)
    }

    pub fn digest_for_decompression(&self) -> PyResult<*mut z::ZSTD_DDict> {
        if self.for_decompression.get().is_null() {
            // SAFETY: the pointer and the length describe the content, which the library copies.
            self.for_decompression
                .set(unsafe { z::ZSTD_createDDict(self.content.as_ptr().cast(), self.content.len()) });
        }
        Some(self.for_decompression.get()).filter(|digest| !digest.is_null()).ok_or_else(|| indigestible("ZSTD_DDict"))
    }
}

impl Drop for Dictionary {
    fn drop(&mut self) {
        // SAFETY: by the invariant no stream uses the digests, and the library accepts null.
        unsafe {
            self.by_level.get_mut().iter().for_each(|&(_, digest)| _ = z::ZSTD_freeCDict(digest));
            z::ZSTD_freeDDict(self.for_decompression.get());
        }
    }
}

#[py_methods]
impl Dictionary {
    fn __new__(_: &Type, dict_content: Buffer, #[arg(keyword, default = false)] is_raw: bool) -> PyResult<Ref<Self>> {
        if dict_content.len() < 8 {
            return Err(value_error!("Zstandard dictionary content too short (must have at least eight bytes)"));
        }
        let content = to_bytes(&dict_content)?;
        // SAFETY: the pointer and the length describe the content.
        let id = unsafe { z::ZSTD_getDictID_fromDict(content.as_ptr().cast(), content.len()) };
        if id == 0 && !is_raw {
            return Err(value_error!("invalid Zstandard dictionary"));
        }
        Ok(Ref::new(Self { content, id, by_level: RefCell::default(), for_decompression: Cell::default() }))
    }

    fn __repr__(&self) -> String {
        format!("<ZstdDict dict_id={} dict_size={}>", self.id, self.content.len())
    }

    fn __len__(&self) -> usize {
        self.content.len()
    }

    /// The number that frames know this dictionary by, or zero for raw content.
    #[py(getter)]
    fn dict_id(&self) -> u32 {
        self.id
    }

    /// The dictionary's bytes.
    #[py(getter)]
    fn dict_content(&self) -> Ref<Bytes> {
        self.content.clone()
    }

    /// A zstd_dict argument that reuses the work of loading this dictionary.
    #[py(getter)]
    fn as_digested_dict(this: Ref<Self>) -> (Ref<Self>, u8) {
        (this, Usage::Digested as u8)
    }

    /// A zstd_dict argument that loads this dictionary afresh, with the compressor's parameters.
    #[py(getter)]
    fn as_undigested_dict(this: Ref<Self>) -> (Ref<Self>, u8) {
        (this, Usage::Undigested as u8)
    }

    /// A zstd_dict argument that uses this content as what came before the first frame.
    #[py(getter)]
    fn as_prefix(this: Ref<Self>) -> (Ref<Self>, u8) {
        (this, Usage::Prefix as u8)
    }
}

/// Checks the samples, and calls `make` with room for the dictionary and the samples' sizes.
fn build(
    activity: &str,
    samples: &[u8],
    sizes: &Tuple,
    size: isize,
    make: impl FnOnce(&mut [u8], &[usize]) -> usize + Send,
) -> PyResult<Ref<Bytes>> {
    if size <= 0 {
        return Err(value_error!("dict_size argument should be positive number."));
    }
    let sizes: Vec<_> = sizes.iter().map(|size| Ok(size.to_clamped()? as usize)).collect::<PyResult<_>>()?;
    let left = sizes.iter().try_fold(samples.len(), |left, &size| left.checked_sub(size));
    if left != Some(0) || u32::try_from(sizes.len()).is_err() {
        return Err(value_error!("The samples size tuple doesn't match the concatenation's size."));
    }
    let mut room = Vec::new();
    room.try_reserve_exact(size as usize)?;
    room.resize(size as usize, 0);
    let length = check(activity, without_lock(|| make(&mut room, &sizes)))?;
    to_bytes(&room[..length])
}

#[py_functions]
impl Training {
    /// The content of a dictionary that is trained on samples.
    fn train_dict(samples_bytes: &Bytes, samples_sizes: &Tuple, dict_size: isize) -> PyResult<Ref<Bytes>> {
        let samples = samples_bytes.as_slice();
        // SAFETY: the room is described by its slice, and the sizes add up to the length of the samples.
        build("train the Zstandard dictionary", samples, samples_sizes, dict_size, |room, sizes| unsafe {
            let (target, count) = (room.as_mut_ptr().cast(), sizes.len() as u32);
            z::ZDICT_trainFromBuffer(target, room.len(), samples.as_ptr().cast(), sizes.as_ptr(), count)
        })
    }

    /// The content of a dictionary that is made of given content and the statistics of samples.
    fn finalize_dict(
        custom_dict_bytes: &Bytes,
        samples_bytes: &Bytes,
        samples_sizes: &Tuple,
        dict_size: isize,
        compression_level: i32,
    ) -> PyResult<Ref<Bytes>> {
        let (content, samples) = (custom_dict_bytes.as_slice(), samples_bytes.as_slice());
        // SAFETY: as for training, and the content is described by its slice.
        build("finalize the Zstandard dictionary", samples, samples_sizes, dict_size, |room, sizes| unsafe {
            z::ZDICT_finalizeDictionary(
                room.as_mut_ptr().cast(),
                room.len(),
                content.as_ptr().cast(),
                content.len(),
                samples.as_ptr().cast(),
                sizes.as_ptr(),
                sizes.len() as u32,
                z::ZDICT_params_t { compressionLevel: compression_level, notificationLevel: 0, dictID: 0 },
            )
        })
    }
}
