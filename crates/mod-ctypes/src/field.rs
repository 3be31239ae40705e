//! `CField`: the descriptor of one member of a structure or a union.
//!
//! Invariant: a field is used only on an instance that is large enough to contain it.

use std::cell::Cell;

use krait_object::prelude::*;

use crate::array::read_text;
use crate::data::{CData, read};
use crate::info::{CType, Kind};
use crate::scalar::{Raw, encode_wide, low_bits};

/// A member of a structure or a union.
#[py_class("ctypes.CField")]
pub struct CField {
    pub name: Ref<Str>,
    pub ctype: CType,
    pub offset: usize,
    pub index: Cell<isize>,
    /// For a bit field, the position of its lowest bit and its width.
    pub bits: Option<(u32, u32)>,
    pub anonymous: Cell<bool>,
}

impl CField {
    /// This field as seen from the record in which `outer` is anonymous.
    pub fn within(&self, outer: &Self) -> Ref<Self> {
        let (name, ctype, anonymous) = (self.name.clone(), self.ctype.clone(), self.anonymous.clone());
        let (offset, index) =
            (self.offset.saturating_add(outer.offset), self.index.get().wrapping_add(outer.index.get()).into());
        Ref::new(Self { name, ctype, offset, index, bits: self.bits, anonymous })
    }

    fn locate<'a>(&self, instance: &'a Obj) -> PyResult<(&'a Ref<CData>, *mut u8)> {
        let data = instance
            .cast::<CData>()
            .filter(|data| self.offset.saturating_add(self.ctype.size.get()) <= data.size.get());
        let data = data.ok_or_else(|| type_error!("not a ctype instance"))?;
        Ok((data, data.address.get().wrapping_add(self.offset)))
    }

    /// For an array of characters, whether they are wide.
    fn text_width(&self) -> Option<bool> {
        let code = self.ctype.item_code().filter(|code| self.ctype.kind == Kind::Array && b"cu".contains(code));
        code.map(|code| code == b'u')
    }

    /// The bytes to store in an array of characters, with an ending zero if there is room.
    fn encode_text(&self, value: &Obj, is_wide: bool) -> PyResult<Vec<u8>> {
        let (room, class) = (self.ctype.size.get(), || value.class().name());
        let (mut bytes, unit, kind) = if is_wide {
            let text = value
                .cast::<Str>()
                .ok_or_else(|| type_error!("unicode string expected instead of {} instance", class()))?;
            (encode_wide(text.text()), 4, "string")
        } else {
            let bytes = value.cast::<Bytes>().ok_or_else(|| type_error!("expected bytes, {} found", class()))?;
            (bytes.iter().copied().take_while(|&byte| byte != 0).collect(), 1, "bytes")
        };
        if bytes.len() > room {
            return Err(value_error!("{kind} too long ({}, maximum length {})", bytes.len() / unit, room / unit));
        }
        bytes.resize(room.min(bytes.len() + unit), 0);
        Ok(bytes)
    }
}

#[py_methods]
impl CField {
    fn __new__(
        class: &Type,
        #[arg(keyword)] name: Ref<Str>,
        #[arg(name = "type")] field_type: &Obj,
        byte_size: isize,
        byte_offset: usize,
        index: isize,
        #[arg(name = "_internal_use")] is_internal: bool,
        #[arg(none)] bit_size: Option<u32>,
        #[arg(none)] bit_offset: Option<u32>,
    ) -> PyResult<Ref<Self>> {
        if !is_internal {
            return Err(type_error!("cannot create {} object", class.name()));
        }
        let shown = name.as_obj().repr()?;
        let ctype = CType::find(field_type).ok_or_else(|| type_error!("type of field {shown} must be a C type"))?;
        let size = ctype.size.get();
        if byte_size as usize != size {
            return Err(value_error!("byte size of field {shown} ({byte_size}) does not match type size ({size})"));
        }
        let bits = bit_size.map(|width| (bit_offset.unwrap_or(0), width));
        if let Some((low, width)) = bits {
            if !ctype.scalar().is_some_and(|scalar| scalar.is_integer() || scalar.code == b'?') {
                return Err(type_error!("bit fields not allowed for type {}", ctype.class.name()));
            }
            if width == 0 {
                return Err(value_error!("number of bits invalid for bit field {shown}"));
            }
            if low as usize + width as usize > size * 8 {
                return Err(value_error!("bit field {shown} overflows its type ({low} + {width} > {})", size * 8));
            }
        }
        ctype.sealed.set(true);
        let name = Str::intern_text(name.text());
        Ok(Ref::new(Self { name, ctype, offset: byte_offset, index: index.into(), bits, anonymous: false.into() }))
    }

    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _class: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        let (data, address) = this.locate(instance)?;
        if let Some(((low, width), scalar)) = this.bits.zip(this.ctype.scalar()) {
            // SAFETY: by the module's invariant.
            let number = scalar.integer(scalar.reorder(unsafe { read(scalar, address) }).word() >> low, width);
            return Ok(if scalar.code == b'?' { Obj::bool(number.is_true()?) } else { number });
        }
        match this.text_width() {
            Some(is_wide) => read_text(&data.bytes()[this.offset..][..this.ctype.size.get()], is_wide),
            // SAFETY: by the module's invariant.
            None => unsafe { CData::load(data, &this.ctype, address, this.index.get()) },
        }
    }

    fn __set__(&self, instance: &Obj, value: &Obj) -> PyResult<()> {
        let (data, address) = self.locate(instance)?;
        // SAFETY: by the module's invariant; no more than the field's size is written.
        let write = |bytes: &[u8]| unsafe { address.copy_from(bytes.as_ptr(), bytes.len().min(self.ctype.size.get())) };
        if let Some(((low, width), scalar)) = self.bits.zip(self.ctype.scalar()) {
            let new = if scalar.code == b'?' { value.is_true()?.into() } else { low_bits(value)? };
            // SAFETY: by the module's invariant.
            let (old, mask) =
                (scalar.reorder(unsafe { read(scalar, address) }).word(), u64::MAX >> (64 - width) << low);
            write(&scalar.reorder(Raw::of_word(old & !mask | new << low & mask)).0);
            return Ok(());
        }
        match self.text_width() {
            Some(is_wide) => self.encode_text(value, is_wide).map(|bytes| write(&bytes)),
            // SAFETY: by the module's invariant.
            None => unsafe { data.store(&self.ctype, address, self.index.get(), value) },
        }
    }

    fn __delete__(&self, _instance: &Obj) -> PyResult<()> {
        Err(type_error!("can't delete attribute"))
    }

    fn __repr__(&self) -> PyResult<String> {
        let extent = match self.bits {
            Some((low, width)) => format!("bit_size={width}, bit_offset={low}"),
            None => format!("size={}", self.byte_size()),
        };
        Ok(format!(
            "<ctypes.CField {} type={}, ofs={}, {extent}>",
            self.name.as_obj().repr()?,
            self.ctype.class.name(),
            self.offset
        ))
    }

    #[py(getter)]
    fn name(&self) -> Ref<Str> {
        self.name.clone()
    }

    #[py(getter)]
    fn r#type(&self) -> Ref<Type> {
        self.ctype.class.clone()
    }

    #[py(getter)]
    fn offset(&self) -> usize {
        self.offset
    }

    #[py(getter)]
    fn byte_offset(&self) -> usize {
        self.offset
    }

    #[py(getter)]
    fn byte_size(&self) -> usize {
        self.ctype.size.get()
    }

    /// The size in bytes; for a bit field, its width and position packed together.
    #[py(getter)]
    fn size(&self) -> usize {
        self.bits.map_or(self.byte_size(), |(low, width)| (width << 16 | low) as usize)
    }

    #[py(getter)]
    fn bit_offset(&self) -> u32 {
        self.bits.map_or(0, |(low, _)| low)
    }

    #[py(getter)]
    fn bit_size(&self) -> i128 {
        self.bits.map_or(self.byte_size() as i128 * 8, |(_, width)| width.into())
    }

    #[py(getter)]
    fn is_bitfield(&self) -> bool {
        self.bits.is_some()
    }

    #[py(getter)]
    fn is_anonymous(&self) -> bool {
        self.anonymous.get()
    }
}
