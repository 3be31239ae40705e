//! The methods of `array.array`.
//!
//! Invariant: converting a value can run Python code, so positions are checked after it.

use krait_builtins_containers::sequence::{self, Subscript, boundary, position};
use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray, MemoryView};

use super::item::{ItemType, Kind, character};
use super::iterator::ArrayIterator;
use super::{Array, pickling};

/// How many bytes `tofile` writes at a time.
const WRITE_SIZE: usize = 64 * 1024;

#[inline(always)]
fn subscript(key: &Obj) -> PyResult<Subscript> {
    match key.small_int() {
        Some(index) => Ok(Subscript::Index(index as isize)),
        None if key.has_index() || key.is_a::<krait_object::types::Slice>() => Subscript::parse(key, "array"),
        None => Err(type_error!("array indices must be integers")),
    }
}

impl Array {
    #[inline(always)]
    fn assignable(&self, index: isize) -> PyResult<usize> {
        position(index, self.len()).ok_or_else(|| error!(IndexError, "array assignment index out of range"))
    }

    fn find(&self, range: std::ops::Range<usize>, value: &Obj) -> PyResult<Option<usize>> {
        sequence::find(range, |at| self.get(at)?.ok(), value)
    }

    fn initialize(&self, source: &Obj) -> PyResult<()> {
        let array = source.cast::<Self>();
        if self.item().kind != Kind::Character {
            let refuse = |what| {
                Err(type_error!("cannot use a {what} to initialize an array with typecode '{}'", self.item().code))
            };
            if source.is_a::<Str>() {
                return refuse("str");
            } else if array.is_some_and(|array| array.item().kind == Kind::Character) {
                return refuse("unicode array");
            }
        }
        match (array, source.cast::<Str>()) {
            (Some(array), _) if array.item() == self.item() => self.add_bytes(&array.store.bytes()),
            (_, Some(string)) => self.fromunicode(string.text()),
            _ if source.is_a::<Bytes>() || source.is_a::<ByteArray>() => self.frombytes(source),
            _ => self.add_items(source),
        }
    }
}

#[py_methods]
impl Array {
    fn __new__(class: &Type, typecode: &Obj, initializer: Option<&Obj>) -> PyResult<Ref<Self>> {
        let item = ItemType::from_code(character(typecode, "array() argument 1")?)
            .ok_or_else(|| value_error!("bad typecode (must be b, B, u, w, h, H, i, I, l, L, q, Q, f or d)"))?;
        if item.code == 'u' {
            interpreter()
                .warn(&exc::DeprecationWarning, "The 'u' type code is deprecated and will be removed in Python 3.16")?;
        }
        let array = Self::empty(class, item)?;
        initializer.map_or(Ok(()), |source| array.initialize(source)).map(|()| array)
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let (name, code) = (this.as_obj().class().short_name(), this.item().code);
        if this.store.is_empty() {
            return Ok(format!("{name}('{code}')"));
        }
        let contents =
            if this.item().kind == Kind::Character { this.text()?.into_obj() } else { this.tolist()?.into() };
        Ok(format!("{name}('{code}', {})", contents.repr()?))
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.cast::<Self>() else { return Ok(not_implemented()) };
        let bytes_decide = self.item() == other.item() && !matches!(self.item().kind, Kind::Single | Kind::Double);
        if op.is_equality() && (bytes_decide || self.len() != other.len()) {
            return Ok(Obj::bool(
                (bytes_decide && *self.store.bytes() == *other.store.bytes()) == (op == CompareOp::Eq),
            ));
        }
        let pairs = self.items().zip(other.items()).map_while(|(a, b)| a.ok().zip(b.ok()));
        sequence::compare(pairs, || (self.len(), other.len()), op)
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __iter__(this: Ref<Self>) -> Ref<ArrayIterator> {
        ArrayIterator::new(this)
    }

    fn __contains__(&self, value: &Obj) -> PyResult<bool> {
        Ok(self.find(0..usize::MAX, value)?.is_some())
    }

    fn __getitem__(&self, key: &Obj) -> PyResult<Obj> {
        match subscript(key)? {
            Subscript::Index(index) => position(index, self.len())
                .and_then(|at| self.get(at))
                .unwrap_or_else(|| Err(error!(IndexError, "array index out of range"))),
            Subscript::Slice(bounds) => self.get_slice(bounds).map(Obj::from),
        }
    }

    fn __setitem__(&self, key: &Obj, value: &Obj) -> PyResult<()> {
        match subscript(key)? {
            Subscript::Index(index) => {
                let at = self.assignable(index)?;
                let packed = self.item().pack(value)?;
                let offset = self.assignable(at as isize)? * self.item().size;
                // A copy of constant size is a single store.
                if self.item().size == packed.len() {
                    self.store.write(offset, &packed)
                } else {
                    self.store.write(offset, &packed[..self.item().size])
                }
                Ok(())
            }
            Subscript::Slice(bounds) => {
                let refuse = || type_error!("can only assign array (not \"{}\") to array slice", value.class().name());
                let source = value.cast::<Self>().ok_or_else(refuse)?;
                self.check_same_type(source)?;
                self.with_bytes_of(source, |bytes| self.set_slice(bounds, bytes))
            }
        }
    }

    fn __delitem__(&self, key: &Obj) -> PyResult<()> {
        match subscript(key)? {
            Subscript::Index(index) => self.assignable(index).and_then(|at| self.splice(at..at + 1, &[])),
            Subscript::Slice(bounds) => self.set_slice(bounds, &[]),
        }
    }

    fn __concat__(&self, other: &Obj) -> PyResult<Ref<Self>> {
        let refuse = || type_error!("can only append array (not \"{}\") to array", other.class().name());
        self.check_same_type(other.cast::<Self>().ok_or_else(refuse)?)?;
        Self::__iconcat__(self.__copy__()?, other)
    }

    fn __iconcat__(this: Ref<Self>, other: &Obj) -> PyResult<Ref<Self>> {
        if !other.is_a::<Self>() {
            return Err(type_error!("can only extend array with array (not \"{}\")", other.class().name()));
        }
        this.extend(other).map(|()| this)
    }

    fn __repeat__(&self, count: &Obj) -> PyResult<Ref<Self>> {
        Self::__irepeat__(self.__copy__()?, count)
    }

    fn __irepeat__(this: Ref<Self>, count: &Obj) -> PyResult<Ref<Self>> {
        let (count, mut filled) = (sequence::repeat_count(count)?, this.store.len());
        let total = filled.checked_mul(count).ok_or_else(memory_error)?;
        if total != filled {
            this.check_resizable()?;
        }
        this.store.resize(total)?;
        while filled < total {
            this.store.edit(|bytes| bytes.copy_within(..filled.min(total - filled), filled));
            filled *= 2;
        }
        Ok(this)
    }

    /// A memoryview of the items.
    fn __buffer__(this: &Ref<Self>, flags: i32) -> PyResult<Ref<MemoryView>> {
        let code = if this.item().kind == Kind::Character { 'w' } else { this.item().code };
        MemoryView::export(
            Buffer::of_store(this, |array| &array.store),
            code.encode_utf8(&mut [0; 4]),
            this.item().size,
            flags,
        )
    }

    /// Release a view that __buffer__ returned.
    fn __release_buffer__(this: &Obj, buffer: &Obj) -> PyResult<()> {
        MemoryView::give_back(this, buffer)
    }

    /// A new array of the same items.
    fn __copy__(&self) -> PyResult<Ref<Self>> {
        Self::of_bytes(self.item(), &self.store.bytes())
    }

    /// A new array of the same items.
    fn __deepcopy__(&self, _memo: &Obj) -> PyResult<Ref<Self>> {
        self.__copy__()
    }

    fn __reduce_ex__(this: &Ref<Self>, protocol: &Obj) -> PyResult<Obj> {
        let protocol = protocol.int_view().ok_or_else(|| type_error!("__reduce_ex__ argument should be an integer"))?;
        pickling::reduce(this, protocol.clamped())
    }

    /// The size of the array in memory, in bytes.
    fn __sizeof__(this: &Ref<Self>) -> usize {
        this.as_obj().class().basic_size() + this.store.capacity()
    }

    /// A generic alias, such as array[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// Add an item at the end.
    pub(super) fn append(&self, v: &Obj) -> PyResult<()> {
        self.insert(isize::MAX, v)
    }

    /// The address of the items in memory, and how many there are.
    fn buffer_info(&self) -> (usize, usize) {
        (if self.store.is_empty() { 0 } else { self.store.bytes().as_ptr().expose_provenance() }, self.len())
    }

    /// Reverse the bytes of each item.
    fn byteswap(&self) {
        self.store.edit(|bytes| bytes.chunks_exact_mut(self.item().size).for_each(<[u8]>::reverse));
    }

    /// Remove every item.
    fn clear(&self) -> PyResult<()> {
        self.splice(0..usize::MAX, &[])
    }

    /// How many items equal the value.
    fn count(&self, v: &Obj) -> PyResult<usize> {
        sequence::count(self.items().map_while(Result::ok), v)
    }

    /// Add the items of an iterable, or of an array of the same type, at the end.
    fn extend(&self, bb: &Obj) -> PyResult<()> {
        match bb.cast::<Self>() {
            Some(other) if other.item() == self.item() => self.with_bytes_of(other, |bytes| self.add_bytes(bytes)),
            Some(_) => Err(type_error!("can only extend with array of same kind")),
            None => self.add_items(bb),
        }
    }

    /// Add items at the end, read from bytes in the machine's format.
    fn frombytes(&self, buffer: &Obj) -> PyResult<()> {
        let bytes = Buffer::of(buffer)?;
        if (buffer.is_a::<Self>() || buffer.is_a::<MemoryView>())
            && buffer.get_attr(name!("itemsize"))?.small_int() != Some(1)
        {
            return Err(type_error!("a bytes-like object is required"));
        }
        self.add_bytes(&bytes)
    }

    /// Add n items at the end, read from a binary file; EOFError if it has fewer.
    fn fromfile(&self, f: &Obj, n: isize) -> PyResult<()> {
        if n < 0 {
            return Err(value_error!("negative count"));
        }
        let wanted = n.checked_mul(self.item().size as isize).ok_or_else(memory_error)?;
        let data = f.call_method(name!("read"), &[wanted.into_obj()])?;
        let data = data.cast::<Bytes>().ok_or_else(|| type_error!("read() didn't return bytes"))?;
        self.add_bytes(data)?;
        if data.len() == wanted as usize { Ok(()) } else { Err(error!(EOFError, "read() didn't return enough bytes")) }
    }

    /// Add the items of a list at the end; after an error, none of them.
    fn fromlist(&self, list: &Obj) -> PyResult<()> {
        let list = list.cast::<List>().ok_or_else(|| type_error!("arg must be list"))?;
        let (length, staged) = (list.len(), Self::empty(Self::class(), self.item())?);
        for value in list.iter() {
            staged.append(&value)?;
            if list.len() != length {
                return Err(error!(RuntimeError, "list changed size during iteration"));
            }
        }
        self.add_bytes(&staged.store.bytes())
    }

    /// Add the characters of a string at the end.
    fn fromunicode(&self, ustr: Text<'_>) -> PyResult<()> {
        self.check_characters("fromunicode")?;
        ustr.iter().try_for_each(|c| self.add_bytes(&c.to_ne_bytes()))
    }

    /// The index of the first item that equals the value; ValueError if there is none.
    fn index(&self, v: &Obj, start: Option<&Obj>, stop: Option<&Obj>) -> PyResult<usize> {
        self.find(sequence::search_range(start, stop, || self.len())?, v)?
            .ok_or_else(|| value_error!("array.index(x): x not in array"))
    }

    /// Add an item before the one at an index.
    fn insert(&self, i: isize, v: &Obj) -> PyResult<()> {
        let (packed, at) = (self.item().pack(v)?, boundary(i, self.len()));
        self.splice(at..at, &packed[..self.item().size])
    }

    /// Remove the item at an index, by default the last, and return it.
    fn pop(&self, #[arg(default = -1)] i: isize) -> PyResult<Option<Obj>> {
        let refuse = || {
            exc::IndexError.with(if self.store.is_empty() { "pop from empty array" } else { "pop index out of range" })
        };
        let at = position(i, self.len()).ok_or_else(refuse)?;
        let item = self.get(at).transpose()?;
        self.splice(at..at + 1, &[]).map(|()| item)
    }

    /// Remove the first item that equals the value; ValueError if there is none.
    fn remove(&self, v: &Obj) -> PyResult<()> {
        let at = self.find(0..usize::MAX, v)?.ok_or_else(|| value_error!("array.remove(x): x not in array"))?;
        self.splice(at..at + 1, &[])
    }

    /// Reverse the items in place.
    fn reverse(&self) {
        self.store.edit(<[u8]>::reverse);
        self.byteswap();
    }

    /// The items as bytes, in the machine's format.
    pub(super) fn tobytes(&self) -> PyResult<Ref<Bytes>> {
        Bytes::new_of(Bytes::class(), &self.store.bytes())
    }

    /// Write the items to a binary file, in the machine's format.
    fn tofile(&self, f: &Obj) -> PyResult<()> {
        for start in (0..self.store.len()).step_by(WRITE_SIZE) {
            let block = self.store.bytes().get(start..).and_then(|rest| rest.chunks(WRITE_SIZE).next()).map(Bytes::new);
            let Some(block) = block else { break };
            f.call_method(name!("write"), &[block.into()])?;
        }
        Ok(())
    }

    /// The items as a list.
    pub(super) fn tolist(&self) -> PyResult<Ref<List>> {
        let list = List::new(List::storage(self.len())?);
        self.items().try_for_each(|item| list.push(item?)).map(|()| list)
    }

    /// The characters as a string.
    fn tounicode(&self) -> PyResult<TextBuf> {
        self.check_characters("tounicode").and_then(|()| self.text())
    }

    /// The character that names the item type.
    #[py(getter)]
    pub(super) fn typecode(&self) -> Ref<Str> {
        Str::from_char(self.item().code.into())
    }

    /// The bytes in one item.
    #[py(getter)]
    fn itemsize(&self) -> usize {
        self.item().size
    }
}
