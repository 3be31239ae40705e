//! Strings, in CPython's layout: 1, 2 or 4 bytes per code point, ending in a zero.
//!
//! Invariant: a string uses the narrowest width that holds its contents, so equal strings have
//! equal bytes. ASCII data starts at offset 40; other strings keep a UTF-8 cache there and their
//! data at 56; a subclass instance keeps a pointer to an exact string's data there instead.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{BuildHasher, Hasher};
use std::mem::MaybeUninit;

use hashbrown::HashTable;
use krait_text::words;

use crate::memory::alloc::{self, check_layout, free_block, start_instance, start_object};
use crate::memory::cell::Locked;
use crate::prelude::*;
use crate::value::{Header, Word};

/// Text: str(object) describes an object, and str(bytes, encoding, errors) decodes.
#[py_class("str", symbol = "PyUnicode_Type", subclassable, no_methods, flags = flags::STR | flags::MATCH_SELF, reserve = 24, dealloc = free_str)]
pub struct Str {
    length: Cell<usize>,
    hash: Cell<i64>,
    state: Cell<u32>,
    /// Bytes allocated after the data's end, in an exact string.
    spare: Cell<u32>,
}

/// What follows the payload unless the string is exact and ASCII.
#[repr(C)]
struct Wide {
    utf8_length: Cell<usize>,
    utf8: Cell<*mut u8>,
    /// This exists in a subclass instance alone, which owns the exact string around the data.
    data: *const u8,
}

const INTERNED: u32 = 1;
const COMPACT: u32 = 1 << 5;
const ASCII: u32 = 1 << 6;

struct Shared {
    seed: Cell<u64>,
    /// Unowned: a string leaves when it dies.
    interned: RefCell<HashTable<Word>>,
    /// The Latin-1 characters, then the empty string.
    short: [OnceCell<Ref<Str>>; 257],
}

// SAFETY: only operations on strings, which need the lock, touch it.
static SHARED: Locked<Shared> = unsafe {
    Locked::new(Shared {
        seed: Cell::new(0),
        interned: RefCell::new(HashTable::new()),
        short: [const { OnceCell::new() }; _],
    })
};

/// Chooses the hash function, unless a string has been interned already.
pub fn seed_hashes(seed: u64) {
    if SHARED.interned.borrow().is_empty() {
        SHARED.seed.set(seed);
        SHARED.interned.borrow_mut().reserve(3000, |_| 0);
    }
}

/// The hash of `bytes`, and of a string with that data.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> i64 {
    let mut hasher = foldhash::quality::FixedState::with_seed(SHARED.seed.get()).build_hasher();
    hasher.write(bytes);
    match hasher.finish() as i64 {
        _ if bytes.is_empty() => 0,
        -1 => -2,
        hash => hash,
    }
}

#[inline(always)]
const fn block_size(length: usize, state: u32) -> usize {
    let width = (state >> 2 & 7) as usize;
    (if state & ASCII != 0 { 40 } else { 56 } + (length + 1) * width).next_multiple_of(8)
}

#[inline(always)]
const fn state_for(max_char: u32) -> u32 {
    COMPACT
        | match max_char {
            0..0x80 => 1 << 2 | ASCII,
            0x80..0x100 => 1 << 2,
            0x100..0x10000 => 2 << 2,
            _ => 4 << 2,
        }
}

/// Copies bytes, without a call if there are as few as in most strings.
///
/// # Safety
/// `target` must have room for them, and not overlap them.
#[inline(always)]
pub(super) unsafe fn copy_bytes(source: &[u8], target: *mut u8) {
    let (from, length) = (source.as_ptr(), source.len());
    // SAFETY: each arm moves a first and a last part, which together cover exactly the bytes.
    unsafe {
        let ends = |size: usize| {
            target.copy_from_nonoverlapping(from, size);
            target.add(length - size).copy_from_nonoverlapping(from.add(length - size), size);
        };
        match length {
            33.. => target.copy_from_nonoverlapping(from, length),
            17.. => ends(16),
            8.. => ends(8),
            4.. => ends(4),
            2.. => ends(2),
            1 => target.write(*from),
            0 => {}
        }
    }
}

/// Appends bytes to a vector, without a call if there is room and they are few.
#[inline(always)]
pub fn append_bytes(target: &mut Vec<u8>, bytes: &[u8]) -> PyResult<()> {
    #[cold]
    fn grow(target: &mut Vec<u8>, more: usize) -> PyResult<()> {
        Ok(target.try_reserve(more)?)
    }
    let length = target.len();
    if target.capacity() - length < bytes.len() {
        grow(target, bytes.len())?;
    }
    // SAFETY: there is room, and the bytes are written before they are counted.
    unsafe {
        copy_bytes(bytes, target.as_mut_ptr().add(length));
        target.set_len(length + bytes.len());
    }
    Ok(())
}

unsafe extern "C" fn free_str(object: *mut Header) {
    // SAFETY: the caller passes a dying exact string, whose block has the size computed here.
    unsafe {
        let string = &*object.add(1).cast::<Str>();
        if string.is_interned() {
            let mut interned = SHARED.interned.borrow_mut();
            if let Ok(entry) = interned.find_entry(string.hash.get() as u64, |word| word.pointer() == object) {
                entry.remove();
            }
        }
        string.free_utf8();
        free_block(object.cast(), block_size(string.len(), string.state.get()) + string.spare.get() as usize);
    }
}

impl Drop for Str {
    fn drop(&mut self) {
        // SAFETY: only subclass instances are dropped this way, and they own an exact string.
        unsafe { self.exact().release() }
    }
}

impl Str {
    /// # Safety
    /// `block` must have the size that `block_size` gives; the caller writes the data.
    #[inline(always)]
    unsafe fn start(block: *mut u8, length: usize, state: u32) -> Ref<Self> {
        // SAFETY: every write is within the block; its last word includes the final zero.
        unsafe {
            block.add(block_size(length, state) - 8).cast::<u64>().write(0);
            let object = start_object::<Self>(block);
            let (length, state) = (Cell::new(length), Cell::new(state));
            let compact_ascii = state.get() & ASCII != 0;
            object.add(1).cast::<Self>().write(Self { length, hash: Cell::new(-1), state, spare: Cell::new(0) });
            if !compact_ascii {
                block.add(40).cast::<[usize; 2]>().write([0; 2]);
            }
            Ref::from_pointer(object)
        }
    }

    /// Copies text to a position in a string that no one else has seen.
    ///
    /// # Safety
    /// The text must fit there, in length and in width.
    #[inline(always)]
    unsafe fn write(&self, position: usize, text: Text<'_>) {
        use std::slice::from_raw_parts_mut as units;
        let data = self.data().cast_mut();
        // SAFETY: the caller's promise.
        unsafe {
            match (self.width(), text) {
                (1, Text::Latin1(source)) => copy_bytes(source, data.add(position)),
                (1, _) => text.copy_to(units(data.add(position), text.len())),
                (2, _) => text.copy_to(units(data.cast::<u16>().add(position), text.len())),
                _ => text.copy_to(units(data.cast::<u32>().add(position), text.len())),
            }
        }
    }

    /// Like `write`, but checks that the piece fits. Returns the position after it.
    ///
    /// # Safety
    /// No one else may have seen the string, and the position must lie within it.
    #[inline(always)]
    unsafe fn write_checked(&self, position: usize, piece: &Self) -> usize {
        assert!(piece.len() <= self.len() - position);
        // SAFETY: the length is checked above, and the width below; ASCII fits any.
        unsafe {
            match piece.as_ascii() {
                Some(ascii) => self.write(position, Text::Latin1(ascii.as_bytes())),
                None if piece.max_char() <= self.max_char() => self.write(position, piece.text()),
                None => panic!("a piece is wider than the string"),
            }
        }
        position + piece.len()
    }

    fn copy_of(text: Text<'_>) -> Ref<Self> {
        Self::copy_with_width(text, text.max_char())
    }

    #[inline(always)]
    fn copy_with_width(text: Text<'_>, max_char: u32) -> Ref<Self> {
        let state = state_for(max_char);
        // SAFETY: the string is sized for this text.
        unsafe {
            let string = Self::start(alloc::block(block_size(text.len(), state)), text.len(), state);
            string.write(0, text);
            string
        }
    }

    #[inline]
    pub fn from_text(text: Text<'_>) -> Ref<Self> {
        match (text.len(), text.get(0)) {
            (0, _) => Self::empty(),
            (1, Some(code_point)) => Self::from_char(code_point),
            _ => Self::copy_of(text),
        }
    }

    /// The string that some bytes spell, if they are all ASCII.
    #[inline]
    pub fn from_ascii(bytes: &[u8]) -> Option<Ref<Self>> {
        words::is_ascii(bytes).then(|| match *bytes {
            [] => Self::empty(),
            [only] => Self::from_char(only.into()),
            _ => Self::copy_with_width(Text::Latin1(bytes), 0x7f),
        })
    }

    /// The string with some copies of `fill` after its first `kept` code points, and some at its end.
    pub fn padded(&self, fill: u32, [kept, left, right]: [usize; 3]) -> PyResult<Ref<Self>> {
        let (head, tail) = (self.text().slice(..kept), self.text().slice(kept..));
        let length = self.len().saturating_add(left).saturating_add(right);
        match length {
            _ if length == self.len() => return Ok(self.slice(0..length)),
            1 => return Ok(Self::from_char(fill)),
            _ if length > isize::MAX as usize / 8 => return Err(memory_error()),
            _ => {}
        }
        let state = state_for(self.max_char().max(fill));
        // SAFETY: the string is long and wide enough for the four parts, which together cover it.
        unsafe {
            use std::slice::from_raw_parts_mut as units;
            let string = Self::start(alloc::try_block(block_size(length, state))?, length, state);
            for (start, count) in [(kept, left), (length - right, right)].into_iter().filter(|&(_, count)| count > 0) {
                let place = string.data().cast_mut().add(start * string.width());
                match string.width() {
                    1 => place.write_bytes(fill as u8, count),
                    2 => units(place.cast(), count).fill(MaybeUninit::new(fill as u16)),
                    _ => units(place.cast(), count).fill(MaybeUninit::new(fill)),
                }
            }
            string.write(0, head);
            string.write(kept + left, tail);
            Ok(string)
        }
    }

    /// The exact string with the code points in `range`, which lies within this one.
    #[inline(always)]
    pub fn slice(&self, range: std::ops::Range<usize>) -> Ref<Self> {
        match self.as_ascii() {
            Some(ascii) if range.len() > 1 => Self::copy_with_width(Text::Latin1(&ascii.as_bytes()[range]), 0x7f),
            _ => Self::from_text(self.text().slice(range)),
        }
    }

    /// `self * count`.
    pub fn repeat(&self, count: usize) -> PyResult<Ref<Self>> {
        let length = self.len().checked_mul(count).filter(|&length| length <= isize::MAX as usize);
        match length.ok_or_else(|| error!(OverflowError, "repeated string is too long"))? {
            length @ 0..=1 => Ok(self.slice(0..length)),
            length if length > isize::MAX as usize / 8 => Err(memory_error()),
            // SAFETY: the string is sized for `count` copies, and each step doubles what has been written.
            length => unsafe {
                let state = state_for(self.max_char());
                let string = Self::start(alloc::try_block(block_size(length, state))?, length, state);
                string.write(0, self.text());
                let (data, size, mut done) = (string.data().cast_mut(), length * self.width(), self.bytes().len());
                while done < size {
                    data.add(done).copy_from_nonoverlapping(data, done.min(size - done));
                    done *= 2;
                }
                Ok(string)
            },
        }
    }

    pub fn new(text: &str) -> Ref<Self> {
        Self::from_ascii(text.as_bytes()).unwrap_or_else(|| with_text(text, Self::from_text))
    }

    pub fn empty() -> Ref<Self> {
        SHARED.short[256].get_or_init(|| Self::copy_of(Text::Latin1(&[])).interned()).clone()
    }

    #[inline]
    pub fn from_char(code_point: u32) -> Ref<Self> {
        #[inline(never)]
        fn make(code_point: u32) -> Ref<Str> {
            let copy = || Str::copy_with_width(Text::Ucs4(&[code_point]), code_point);
            match u8::try_from(code_point) {
                Ok(byte) => SHARED.short[usize::from(byte)].get_or_init(|| copy().interned()).clone(),
                Err(_) => copy(),
            }
        }
        match SHARED.short[..256].get(code_point as usize).and_then(OnceCell::get) {
            Some(shared) => shared.clone(),
            None => make(code_point),
        }
    }

    /// The table of the one-character Latin-1 strings, in which those not yet made are null.
    pub fn shared_chars() -> *const Word {
        SHARED.short.as_ptr().cast()
    }

    /// The one-character string at an index, if it exists already.
    #[inline(always)]
    pub fn shared_char(&self, index: usize) -> Option<&'static Ref<Self>> {
        SHARED.short[usize::from(u8::try_from(self.text().get(index)?).ok()?)].get()
    }

    /// Whether two strings are equal, if that shows without comparing their contents.
    #[inline(always)]
    pub fn plainly_equals(&self, other: &Self) -> Option<bool> {
        if std::ptr::eq(self, other) {
            return Some(true);
        }
        (self.state.get() & other.state.get() & INTERNED != 0 || self.len() != other.len()).then_some(false)
    }

    /// Joins strings in one allocation, with a separator between them.
    pub fn join<'a>(separator: Option<&Self>, parts: impl Iterator<Item = &'a Self> + Clone) -> PyResult<Ref<Self>> {
        let separator = separator.filter(|separator| !separator.is_empty());
        // The states of ASCII strings have the ASCII bit in common, and each width is a bit of its own.
        let (mut length, mut count, mut in_all, mut in_any) = (0usize, 0usize, COMPACT | ASCII, 0);
        let mut last_filled = None;
        for part in parts.clone() {
            last_filled = if part.is_empty() { last_filled } else { Some(part) };
            (length, count) = (length.saturating_add(part.len()), count + 1);
            (in_all, in_any) = (in_all & part.state.get(), in_any | part.state.get());
        }
        if let Some(separator) = separator.filter(|_| count > 1) {
            length = length.saturating_add(separator.len().saturating_mul(count - 1));
            (in_all, in_any) = (in_all & separator.state.get(), in_any | separator.state.get());
        }
        if let Some(whole) = last_filled.filter(|part| part.len() == length && part.state.get() & COMPACT != 0) {
            // SAFETY: a string exists only as the payload of an object.
            return Ok(unsafe { Ref::from_payload(whole) });
        }
        if length > isize::MAX as usize / 8 {
            return Err(memory_error());
        }
        let state = state_for(match in_any >> 2 & 7 {
            _ if in_all & ASCII != 0 => 0x7f,
            4.. => 0x10ffff,
            2.. => 0xffff,
            _ => 0xff,
        });
        // SAFETY: each piece is checked to fit, whatever the iterator yields this time.
        unsafe {
            let string = Self::start(alloc::try_block(block_size(length, state))?, length, state);
            let mut position = 0;
            if in_all == COMPACT | ASCII {
                let data = string.wide().cast::<u8>();
                let gap = separator.and_then(Self::as_ascii).unwrap_or_default().as_bytes();
                for (index, part) in parts.enumerate() {
                    let gap = if index > 0 { gap } else { &[] };
                    assert!(part.state.get() & in_all == in_all && gap.len() + part.len() <= length - position);
                    match *gap {
                        [] => {}
                        [only] => data.add(position).write(only),
                        _ => copy_bytes(gap, data.add(position)),
                    }
                    position += gap.len();
                    copy_bytes(std::slice::from_raw_parts(part.wide().cast(), part.len()), data.add(position));
                    position += part.len();
                }
            } else {
                for (index, part) in parts.enumerate() {
                    if let Some(separator) = separator.filter(|_| index > 0) {
                        position = string.write_checked(position, separator);
                    }
                    position = string.write_checked(position, part);
                }
            }
            assert_eq!(position, length);
            Ok(if length <= 1 { Self::from_text(string.text()) } else { string })
        }
    }

    /// `left + right`, in place and in amortised constant time if `left` has no other reference.
    /// On failure `left` is unchanged.
    pub fn append(left: &mut Ref<Self>, right: &Self) -> PyResult<()> {
        let (old_length, state) = (left.len(), left.state.get());
        if !left.as_obj().is_unique()
            || state & (COMPACT | INTERNED) != COMPACT
            || right.max_char() > left.max_char()
            || old_length < 2
            || std::ptr::eq(&**left, right)
        {
            *left = Self::join(None, [&**left, right].into_iter())?;
            return Ok(());
        }
        let length = old_length + right.len();
        let (needed, mut size) = (block_size(length, state), block_size(old_length, state) + left.spare.get() as usize);
        left.free_utf8();
        // SAFETY: we hold the only reference, so the block may move; it is made large enough first.
        unsafe {
            if needed > size {
                let larger = needed + (needed / 4).min(1 << 30).next_multiple_of(8);
                let block = std::alloc::realloc(
                    left.pointer().cast(),
                    std::alloc::Layout::from_size_align_unchecked(size, 8),
                    larger,
                );
                if block.is_null() {
                    return Err(memory_error());
                }
                std::ptr::write(left, Ref::from_pointer(block.cast()));
                size = larger;
            }
            left.length.set(length);
            left.hash.set(-1);
            left.spare.set((size - needed) as u32);
            left.write(old_length, right.text());
            left.write(length, Text::Latin1(&[0]));
        }
        Ok(())
    }

    /// A string of zeros, for C code to fill with code points of which the largest needs the width of `max_char`.
    pub fn blank(length: usize, max_char: u32) -> PyResult<Ref<Self>> {
        if length > isize::MAX as usize / 8 {
            return Err(memory_error());
        }
        let state = state_for(max_char);
        // SAFETY: the block has the size for this length and width, and all the data is written.
        unsafe {
            let string = Self::start(alloc::try_block(block_size(length, state))?, length, state);
            string.data().cast_mut().write_bytes(0, length * string.width());
            Ok(string)
        }
    }

    /// The exact string whose data a subclass instance points at.
    fn exact(&self) -> Word {
        Word(self.data() as u64 - if self.is_ascii() { 40 } else { 56 })
    }

    /// An instance of `str` or of a subclass.
    pub fn new_of(class: &Type, text: Text<'_>) -> PyResult<Ref<Self>> {
        let exact = Self::from_text(text);
        if class.is_exactly::<Self>() {
            return Ok(exact);
        }
        check_layout::<Self>(class)?;
        // SAFETY: the class reserves room for a `Wide` after the payload, and both are written.
        unsafe {
            let object = start_instance(class, 0)?;
            let (length, state) = (Cell::new(exact.len()), Cell::new(exact.state.get() & !(COMPACT | INTERNED)));
            object.add(1).cast::<Self>().write(Self { length, hash: Cell::new(-1), state, spare: Cell::new(0) });
            let string = Ref::<Self>::from_pointer(object);
            string.wide().write(Wide { utf8_length: Cell::new(0), utf8: Cell::default(), data: exact.data() });
            std::mem::forget(exact);
            Ok(string)
        }
    }

    #[inline(always)]
    fn wide(&self) -> *mut Wide {
        std::ptr::from_ref(self).wrapping_add(1).cast_mut().cast()
    }

    #[inline(always)]
    fn data(&self) -> *const u8 {
        match self.state.get() & (COMPACT | ASCII) {
            both if both == COMPACT | ASCII => self.wide().cast(),
            COMPACT => self.wide().cast::<u8>().wrapping_add(16),
            // SAFETY: a string that is not compact has a whole `Wide`.
            _ => unsafe { (*self.wide()).data },
        }
    }

    #[inline(always)]
    fn width(&self) -> usize {
        (self.state.get() >> 2 & 7) as usize
    }

    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        // SAFETY: the data has this many bytes, which do not change while shared.
        unsafe { std::slice::from_raw_parts(self.data(), self.len() * self.width()) }
    }

    /// The largest code point that this string's width allows.
    #[inline(always)]
    pub fn max_char(&self) -> u32 {
        if self.is_ascii() { 0x7f } else { [0xff, 0xffff, 0x10ffff][self.width() / 2 % 3] }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.state.get() & ASCII != 0
    }

    #[inline(always)]
    pub fn is_interned(&self) -> bool {
        self.state.get() & INTERNED != 0
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        use std::slice::from_raw_parts as units;
        // SAFETY: the data is aligned, and holds `len` units of this width.
        unsafe {
            match self.width() {
                1 => Text::Latin1(units(self.data(), self.len())),
                2 => Text::Ucs2(units(self.data().cast(), self.len())),
                _ => Text::Ucs4(units(self.data().cast(), self.len())),
            }
        }
    }

    #[inline(always)]
    pub fn as_ascii(&self) -> Option<&str> {
        // SAFETY: ASCII is UTF-8.
        self.is_ascii()
            .then(|| unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(self.data(), self.len())) })
    }

    /// The string as UTF-8, which is kept. A lone surrogate raises `UnicodeEncodeError`.
    #[inline]
    pub fn as_str(&self) -> PyResult<&str> {
        self.as_ascii().map_or_else(|| self.cached_utf8(), Ok)
    }

    fn cached_utf8(&self) -> PyResult<&str> {
        // SAFETY: a string that is not ASCII has the cache fields, which hold UTF-8 once set.
        unsafe {
            if self.state.get() & COMPACT == 0 {
                return (*self.exact().pointer().add(1).cast::<Self>()).cached_utf8();
            }
            let (length, utf8) = (&(*self.wide()).utf8_length, &(*self.wide()).utf8);
            if utf8.get().is_null() {
                let encoded = self.text().to_utf8().map_err(|position| {
                    let details = ("utf-8", Ref::from_payload(self), position, position + 1, "surrogates not allowed");
                    exc::UnicodeEncodeError.with_args(details)
                })?;
                length.set(encoded.len());
                utf8.set(Box::into_raw((encoded + "\0").into_boxed_str()).cast());
            }
            Ok(std::str::from_utf8_unchecked(std::slice::from_raw_parts(utf8.get(), length.get())))
        }
    }

    #[inline(always)]
    fn free_utf8(&self) {
        if !self.is_ascii() {
            // SAFETY: the cache fields exist, and `cached_utf8` boxed this many bytes.
            unsafe {
                let utf8 = (*self.wide()).utf8.take();
                if !utf8.is_null() {
                    drop(Box::from_raw(std::ptr::slice_from_raw_parts_mut(utf8, (*self.wide()).utf8_length.get() + 1)));
                }
            }
        }
    }

    #[inline(always)]
    pub fn hash(&self) -> i64 {
        #[inline(never)]
        fn compute(string: &Str) -> i64 {
            string.hash.set(hash_bytes(string.bytes()));
            string.hash.get()
        }
        self.known_hash().unwrap_or_else(|| compute(self))
    }

    #[inline(always)]
    pub fn known_hash(&self) -> Option<i64> {
        Some(self.hash.get()).filter(|&hash| hash != -1)
    }

    #[inline]
    pub fn equals(&self, other: &Self) -> bool {
        self.plainly_equals(other)
            .unwrap_or_else(|| self.width() == other.width() && words::same(self.bytes(), other.bytes()))
    }

    #[inline]
    pub fn eq_str(&self, other: &str) -> bool {
        self.as_ascii().map_or_else(|| self.text().eq_str(other), |ascii| ascii == other)
    }

    /// The one string with these contents that names in code and namespaces share.
    pub fn intern(text: &str) -> Ref<Self> {
        with_text(text, Self::intern_text)
    }

    pub fn intern_text(text: Text<'_>) -> Ref<Self> {
        let Text::Latin1(bytes) = text else { return Self::from_text(text).interned() };
        let hash = hash_bytes(bytes);
        find_interned(hash, |known| known.width() == 1 && words::same(known.bytes(), bytes)).unwrap_or_else(|| {
            let string = Self::copy_of(text);
            string.hash.set(hash);
            add_interned(string)
        })
    }

    /// The interned string equal to this one, if there is one.
    pub fn interned_twin(&self) -> Option<Ref<Self>> {
        find_interned(self.hash(), |known| known.equals(self))
    }
}

fn with_text<R>(text: &str, work: impl FnOnce(Text<'_>) -> R) -> R {
    if words::is_ascii(text.as_bytes()) {
        work(Text::Latin1(text.as_bytes()))
    } else {
        work(TextBuf::from_wtf8(text.as_bytes()).as_text())
    }
}

fn interned_string(word: &Word) -> &Ref<Str> {
    // SAFETY: the table holds only live strings.
    unsafe { Obj::borrow_word(word).cast_unchecked() }
}

fn find_interned(hash: i64, matches: impl Fn(&Str) -> bool) -> Option<Ref<Str>> {
    SHARED.interned.borrow().find(hash as u64, |word| matches(interned_string(word))).map(interned_string).cloned()
}

fn add_interned(string: Ref<Str>) -> Ref<Str> {
    string.state.set(string.state.get() | INTERNED);
    let hash = |word: &Word| interned_string(word).hash() as u64;
    SHARED.interned.borrow_mut().insert_unique(string.hash() as u64, string.as_obj().word(), hash);
    string
}

impl Ref<Str> {
    /// `sys.intern`. An instance of a subclass is returned as it is.
    pub fn interned(self) -> Self {
        if self.state.get() & (COMPACT | INTERNED) != COMPACT {
            return self;
        }
        self.interned_twin().unwrap_or_else(|| add_interned(self))
    }
}

/// Lone surrogates come out as U+FFFD.
impl std::fmt::Display for Str {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text().fmt(out)
    }
}

impl std::fmt::Display for Ref<Str> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text().fmt(out)
    }
}

/// The storage behind [`name!`](crate::name).
pub struct StaticName(OnceCell<Ref<Str>>);

// SAFETY: strings are used only under the interpreter lock.
unsafe impl Sync for StaticName {}

impl StaticName {
    pub const fn unset() -> Self {
        Self(OnceCell::new())
    }

    #[inline(always)]
    pub fn get(&'static self, text: &str) -> &'static Ref<Str> {
        #[cold]
        #[inline(never)]
        fn first_use(name: &'static StaticName, text: &str) -> &'static Ref<Str> {
            name.0.get_or_init(|| Str::intern(text))
        }
        self.0.get().unwrap_or_else(|| first_use(self, text))
    }
}

/// An interned string, made on first use: a `&'static Ref<Str>`.
#[macro_export]
macro_rules! name {
    ($text:expr) => {{
        static NAME: $crate::types::StaticName = $crate::types::StaticName::unset();
        NAME.get(const { $text })
    }};
}
