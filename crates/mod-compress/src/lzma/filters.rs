//! Converts filter specifiers, which are mappings, to and from liblzma's structures.
//!
//! Invariant: a filter's options have the layout that liblzma expects for its id.

use std::ffi::c_void;

use krait_object::prelude::*;
use liblzma_sys as xz;

use super::{check, lzma_error};

const MOST_FILTERS: usize = 4;

/// The options of the delta filter, with the reserved space that follows them.
#[repr(C)]
#[derive(Default)]
struct Delta {
    kind: u32,
    distance: u32,
    reserved: [usize; 4],
}

enum Options {
    Lzma(xz::lzma_options_lzma),
    Delta(Delta),
    Branch(xz::lzma_options_bcj),
}

pub struct Filter {
    pub id: u64,
    options: Options,
}

pub fn unsigned<T: TryFrom<u64>>(value: &Obj) -> PyResult<T> {
    if value.to_index()?.parse::<IntView>()?.is_negative() {
        return Err(value_error!("Cannot convert negative int"));
    }
    T::try_from(value.parse()?).map_err(|_| error!(OverflowError, "Python int too large for C uint32_t"))
}

/// Fills `fields` from a specifier, which may have no other entries than these and `known` more.
fn read_fields(specifier: &Obj, kind: &str, known: usize, fields: &mut [(&str, &mut u32)]) -> PyResult<()> {
    let mut read = || -> PyResult<bool> {
        let mut found = known;
        for (name, field) in fields.iter_mut() {
            if let Some(value) = specifier.find_item(&name.into_obj())? {
                (**field, found) = (unsigned(&value)?, found + 1);
            }
        }
        Ok(found == specifier.length()?)
    };
    if read().unwrap_or(false) { Ok(()) } else { Err(value_error!("Invalid filter specifier for {kind} filter")) }
}

fn is_branch_filter(id: u64) -> bool {
    (xz::LZMA_FILTER_X86..=xz::LZMA_FILTER_SPARC).contains(&id)
}

fn lzma_preset(preset: u32) -> PyResult<xz::lzma_options_lzma> {
    // SAFETY: the options are plain data, for which zeroes are valid.
    let (options, failed) = unsafe {
        let mut options = std::mem::zeroed();
        let failed = xz::lzma_lzma_preset(&mut options, preset);
        (options, failed)
    };
    if failed == 0 { Ok(options) } else { Err(lzma_error(format!("Invalid compression preset: {preset}"))) }
}

impl Filter {
    pub fn of_preset(preset: u32) -> PyResult<Self> {
        Ok(Self { id: xz::LZMA_FILTER_LZMA1, options: Options::Lzma(lzma_preset(preset)?) })
    }

    pub fn parse(specifier: &Obj) -> PyResult<Self> {
        if specifier.class().slots().get_item().is_none() {
            return Err(type_error!("Filter specifier must be a dict or dict-like object"));
        }
        let id = specifier.find_item(name!("id").as_obj())?;
        let id = unsigned(&id.ok_or_else(|| value_error!("Filter specifier must have an \"id\" entry"))?)?;
        let options = match id {
            xz::LZMA_FILTER_LZMA1 | xz::LZMA_FILTER_LZMA2 => {
                let preset = specifier.find_item(name!("preset").as_obj())?;
                let mut lzma = lzma_preset(preset.as_ref().map_or(Ok(xz::LZMA_PRESET_DEFAULT), unsigned)?)?;
                let mut fields = [
                    ("dict_size", &mut lzma.dict_size),
                    ("lc", &mut lzma.lc),
                    ("lp", &mut lzma.lp),
                    ("pb", &mut lzma.pb),
                    ("mode", &mut lzma.mode),
                    ("nice_len", &mut lzma.nice_len),
                    ("mf", &mut lzma.mf),
                    ("depth", &mut lzma.depth),
                ];
                read_fields(specifier, "LZMA", 1 + usize::from(preset.is_some()), &mut fields)?;
                Options::Lzma(lzma)
            }
            xz::LZMA_FILTER_DELTA => {
                let mut distance = 1;
                read_fields(specifier, "delta", 1, &mut [("dist", &mut distance)])?;
                Options::Delta(Delta { distance, ..Delta::default() })
            }
            _ if is_branch_filter(id) => {
                let mut start_offset = 0;
                read_fields(specifier, "BCJ", 1, &mut [("start_offset", &mut start_offset)])?;
                Options::Branch(xz::lzma_options_bcj { start_offset })
            }
            _ => return Err(value_error!("Invalid filter ID: {id}")),
        };
        Ok(Self { id, options })
    }

    pub fn parse_chain(specifiers: &Obj) -> PyResult<Vec<Self>> {
        if specifiers.is_a::<Dict>() {
            return Err(type_error!("dict is not a sequence"));
        }
        let length = specifiers.length()?;
        if length > MOST_FILTERS {
            return Err(lzma_error(format!("Too many filters - liblzma supports a maximum of {MOST_FILTERS}")));
        }
        (0..length).map(|index| Self::parse(&specifiers.get_item(&index.into_obj())?)).collect()
    }

    /// The library's view of this filter, which points into it.
    pub fn raw(&self) -> xz::lzma_filter {
        let options: *const c_void = match &self.options {
            Options::Lzma(options) => std::ptr::from_ref(options).cast(),
            Options::Delta(options) => std::ptr::from_ref(options).cast(),
            Options::Branch(options) => std::ptr::from_ref(options).cast(),
        };
        xz::lzma_filter { id: self.id, options: options.cast_mut() }
    }

    pub fn raw_chain(filters: &[Self]) -> Vec<xz::lzma_filter> {
        let end = xz::lzma_filter { id: xz::LZMA_VLI_UNKNOWN, options: std::ptr::null_mut() };
        filters.iter().map(Self::raw).chain([end]).collect()
    }

    pub fn encode(&self) -> PyResult<Ref<Bytes>> {
        let (raw, mut size) = (self.raw(), 0);
        // SAFETY: the filter is valid while `self` is borrowed.
        check(unsafe { xz::lzma_properties_size(&mut size, &raw) })?;
        let mut properties = vec![0; size as usize];
        // SAFETY: as above, and there is as much room as the library asked for.
        check(unsafe { xz::lzma_properties_encode(&raw, properties.as_mut_ptr()) })?;
        Ok(Bytes::new(&properties))
    }
}

/// The specifier of a filter with encoded properties.
pub fn decode(id: u64, properties: &[u8]) -> PyResult<Ref<Dict>> {
    let mut raw = xz::lzma_filter { id, options: std::ptr::null_mut() };
    // SAFETY: the pointer and the length describe the slice.
    check(unsafe { xz::lzma_properties_decode(&mut raw, std::ptr::null(), properties.as_ptr(), properties.len()) })?;
    // SAFETY: the library has allocated options for this id with malloc, which only branch filters may lack.
    let fields = unsafe {
        let lzma = raw.options.cast::<xz::lzma_options_lzma>();
        let fields = match id {
            xz::LZMA_FILTER_LZMA1 => {
                Some(vec![("lc", (*lzma).lc), ("lp", (*lzma).lp), ("pb", (*lzma).pb), ("dict_size", (*lzma).dict_size)])
            }
            xz::LZMA_FILTER_LZMA2 => Some(vec![("dict_size", (*lzma).dict_size)]),
            xz::LZMA_FILTER_DELTA => Some(vec![("dist", (*raw.options.cast::<Delta>()).distance)]),
            _ if is_branch_filter(id) => {
                Some(raw.options.cast::<u32>().as_ref().map(|&offset| ("start_offset", offset)).into_iter().collect())
            }
            _ => None,
        };
        libc::free(raw.options);
        fields
    };
    let specifier = Dict::new();
    specifier.set_str("id", id)?;
    for (name, value) in fields.ok_or_else(|| value_error!("Invalid filter ID: {id}"))? {
        specifier.set_str(name, value)?;
    }
    Ok(specifier)
}
