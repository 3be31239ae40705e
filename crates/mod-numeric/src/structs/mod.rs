//! `_struct`: the `Struct` class, and the functions that use a cached one.
//!
//! Invariant: an operation holds its own handle on the format, so `__init__` may replace it meanwhile.

mod codec;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use krait_numeric::binary::format::Format;
use krait_object::class::new_class;
use krait_object::prelude::*;
use krait_object::types::{Buffer, BufferMut};

/// How many formats the functions remember.
const CACHE_LIMIT: usize = 100;

#[derive(Default)]
struct State {
    error: OnceCell<Ref<Type>>,
    /// By string, and by bytes: one dict would compare the two, which can warn.
    caches: [Dict; 2],
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let class = new_class("struct.error", &[exc::Exception.class()], "A format, a value or a buffer does not fit.")?;
    module.set("error", interpreter().state::<State>().error.get_or_init(|| class))?;
    module.add_class::<Struct>()?;
    module.add_functions::<Functions>()
}

#[cold]
fn struct_error(message: impl IntoObj) -> Exc {
    let class = interpreter().state::<State>().error.get();
    class.map_or(exc::ValueError.class(), |class| class).raise(Tuple::new([message.into_obj()]))
}

struct Compiled {
    text: String,
    format: Format,
}

/// A format string, compiled for packing and unpacking.
#[py_class("_struct.Struct", subclassable, weakref)]
#[derive(Default)]
struct Struct {
    compiled: Field<Option<Rc<Compiled>>>,
}

impl Struct {
    fn cached(format: &Obj) -> PyResult<Ref<Self>> {
        let cache = &interpreter().state::<State>().caches[usize::from(format.is_a::<Bytes>())];
        if let Some(Ok(known)) = cache.get(format)?.map(Obj::downcast) {
            return Ok(known);
        }
        let fresh = Ref::new(Self::default());
        fresh.__init__(format)?;
        if cache.len() >= CACHE_LIMIT {
            cache.clear();
        }
        cache.set(format.clone(), fresh.to_obj()).map(|()| fresh)
    }

    fn compiled(&self) -> PyResult<Rc<Compiled>> {
        self.compiled.get().ok_or_else(|| error!(RuntimeError, "Struct object is not initialized"))
    }
}

/// Where `size` bytes at an offset, which may count from the end, start in a buffer.
fn locate(offset: isize, size: usize, length: usize, packing: bool) -> PyResult<usize> {
    let (verb, lack) = if packing { ("pack", "no space") } else { ("unpack", "not enough data") };
    let function = if packing { "pack_into" } else { "unpack_from" };
    let distance = offset.unsigned_abs();
    Err(struct_error(match offset {
        0.. if distance + size <= length => return Ok(distance),
        0.. => format!(
            "{function} requires a buffer of at least {} bytes for {verb}ing {size} bytes at offset {offset} \
             (actual buffer size is {length})",
            distance + size
        ),
        _ if distance < size => format!("{lack} to {verb} {size} bytes at offset {offset}"),
        _ if distance > length => format!("offset {offset} out of range for {length}-byte buffer"),
        _ => return Ok(length - distance),
    }))
}

#[py_methods]
impl Struct {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, #[arg(named)] format: &Obj) -> PyResult<()> {
        let encoded =
            if format.is_a::<Str>() { &format.call_method(name!("encode"), &["ascii".into_obj()])? } else { format };
        let refuse = || type_error!("Struct() argument 1 must be a str or bytes object, not {}", format.class().name());
        let text = encoded.cast::<Bytes>().ok_or_else(refuse)?;
        let format = Format::parse(text).map_err(struct_error)?;
        self.compiled.set(Some(Rc::new(Compiled { text: String::from_utf8_lossy(text).into(), format })));
        Ok(())
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        Ok(format!("{}({})", this.as_obj().class().short_name(), this.format()?.repr()?))
    }

    /// The size of the object in memory, in bytes.
    fn __sizeof__(this: &Ref<Self>) -> PyResult<usize> {
        Ok(this.as_obj().class().basic_size() + size_of::<Compiled>() + this.compiled()?.text.len())
    }

    /// The values, packed as bytes.
    fn pack(&self, values: &[Obj]) -> PyResult<Ref<Bytes>> {
        let format = &self.compiled()?.format;
        codec::check_count(format, "pack", values)?;
        codec::pack(format, values)
    }

    /// Pack values into a writable buffer: pack_into(buffer, offset, *values).
    fn pack_into(&self, args: &[Obj]) -> PyResult<()> {
        let format = &self.compiled()?.format;
        let [buffer, offset, values @ ..] = args else {
            return Err(struct_error(format!(
                "pack_into expected {} argument",
                if args.is_empty() { "buffer" } else { "offset" }
            )));
        };
        codec::check_count(format, "pack_into", values)?;
        let refuse = |_| type_error!("argument must be read-write bytes-like object, not {}", buffer.class().name());
        let buffer = buffer.parse::<BufferMut>().map_err(refuse)?;
        let start = locate(offset.to_size(&exc::IndexError)?, format.size, buffer.len(), true)?;
        codec::pack(format, values).map(|packed| buffer.write(start, &packed))
    }

    /// The values in a buffer of exactly the format's size.
    fn unpack(&self, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        let format = &self.compiled()?.format;
        if buffer.len() != format.size {
            return Err(struct_error(format!("unpack requires a buffer of {} bytes", format.size)));
        }
        Ok(codec::unpack(format, &buffer))
    }

    /// The values at an offset in a buffer.
    fn unpack_from(&self, #[arg(named)] buffer: Buffer, #[arg(default = 0)] offset: isize) -> PyResult<Ref<Tuple>> {
        let format = &self.compiled()?.format;
        Ok(codec::unpack(format, &buffer[locate(offset, format.size, buffer.len(), false)?..]))
    }

    /// An iterator over the records that fill a buffer.
    fn iter_unpack(this: Ref<Self>, buffer: &Obj) -> PyResult<Ref<Records>> {
        let compiled = this.compiled()?;
        let size = compiled.format.size;
        if size == 0 {
            return Err(struct_error("cannot iteratively unpack with a struct of length 0"));
        }
        let buffer = Buffer::of(buffer)?;
        if !buffer.len().is_multiple_of(size) {
            return Err(struct_error(format!("iterative unpacking requires a buffer of a multiple of {size} bytes")));
        }
        Ok(Ref::new(Records { compiled, buffer: Field::new(Some(buffer)), offset: Cell::new(0) }))
    }

    /// The format string.
    #[py(getter)]
    fn format(&self) -> PyResult<Obj> {
        Ok(self.compiled()?.text.as_str().into_obj())
    }

    /// The packed size, in bytes.
    #[py(getter)]
    fn size(&self) -> isize {
        self.compiled.get().map_or(-1, |compiled| compiled.format.size as isize)
    }
}

#[py_class("_struct.unpack_iterator")]
struct Records {
    compiled: Rc<Compiled>,
    buffer: Field<Option<Buffer>>,
    offset: Cell<usize>,
}

#[py_methods]
impl Records {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        let (format, offset) = (&self.compiled.format, self.offset.get());
        let Some(buffer) = self.buffer.get().filter(|buffer| offset < buffer.len()) else {
            return self.buffer.take().and(None);
        };
        self.offset.set(offset + format.size);
        Some(codec::unpack(format, &buffer[offset..]).into())
    }

    fn __length_hint__(&self) -> usize {
        self.buffer.get().map_or(0, |buffer| (buffer.len() - self.offset.get()) / self.compiled.format.size)
    }
}

fn split_format(args: &[Obj]) -> PyResult<(Ref<Struct>, &[Obj])> {
    let (format, rest) = args.split_first().ok_or_else(|| type_error!("missing format argument"))?;
    Ok((Struct::cached(format)?, rest))
}

#[py_functions]
impl Functions {
    /// The packed size of a format, in bytes.
    fn calcsize(format: &Obj) -> PyResult<isize> {
        Ok(Struct::cached(format)?.size())
    }

    /// Values packed as bytes: pack(format, *values).
    fn pack(args: &[Obj]) -> PyResult<Ref<Bytes>> {
        split_format(args).and_then(|(format, values)| format.pack(values))
    }

    /// Pack values into a writable buffer: pack_into(format, buffer, offset, *values).
    fn pack_into(args: &[Obj]) -> PyResult<()> {
        split_format(args).and_then(|(format, rest)| format.pack_into(rest))
    }

    /// The values in a buffer of exactly the format's size.
    fn unpack(format: &Obj, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        Struct::cached(format)?.unpack(buffer)
    }

    /// The values at an offset in a buffer.
    fn unpack_from(
        format: &Obj,
        #[arg(named)] buffer: Buffer,
        #[arg(default = 0)] offset: isize,
    ) -> PyResult<Ref<Tuple>> {
        Struct::cached(format)?.unpack_from(buffer, offset)
    }

    /// An iterator over the records that fill a buffer.
    fn iter_unpack(format: &Obj, buffer: &Obj) -> PyResult<Ref<Records>> {
        Struct::iter_unpack(Struct::cached(format)?, buffer)
    }

    /// Forget the compiled formats.
    fn _clearcache() {
        interpreter().state::<State>().caches.iter().for_each(Dict::clear);
    }
}
