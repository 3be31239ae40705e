//! The methods that `bytes` and `bytearray` both have.

use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray};
use krait_text::binary::hex;
use krait_text::search;

use super::{Byte, hex_digits};
use crate::codecs;
use crate::shared::{self, CStr, Stringlike, View, edited, latin1};

#[inline]
fn contains(text: Text<'_>, item: &Obj) -> PyResult<bool> {
    if let Some(byte @ 0..=0xFF) = item.small_int() {
        return Ok(search::find_char(text, byte as u32).is_some());
    }
    Ok(match item.has_index().then(|| item.to_index()) {
        Some(Ok(index)) => search::find_char(text, index.parse::<Byte>()?.0.into()),
        _ => search::find(text, Buffer::of(item)?.view()),
    }
    .is_some())
}

fn from_hex(digits: &Obj) -> PyResult<Vec<u8>> {
    match digits.cast::<Str>() {
        Some(string) => {
            // A character beyond ASCII is reported before any other fault.
            let first_wide = string.text().iter().position(|c| c > 0x7F && !string.is_ascii());
            if let Some(index) = first_wide {
                return Err(value_error!("non-hexadecimal number found in fromhex() arg at position {index}"));
            }
            Ok(hex::decode_spaced(string.text())?)
        }
        None if digits.has_buffer() => Ok(hex::decode_spaced(Buffer::of(digits)?.view())?),
        None => Err(type_error!("fromhex() argument must be str or bytes-like, not {}", digits.class().name())),
    }
}

fn join(separator: &[u8], iterable: &Obj) -> PyResult<Ref<Bytes>> {
    let of_exact = |items: &mut Vec<Obj>| {
        let pieces = items.iter().filter_map(|item| Some(item.exact::<Bytes>()?.as_slice()));
        (items.len() > 1 && pieces.clone().count() == items.len()).then(|| Bytes::join(separator, pieces))
    };
    if let Some(joined) = iterable.exact::<List>().and_then(|list| list.edit(of_exact)) {
        return joined;
    }
    let (items, mut pieces) = (shared::items_to_join(iterable)?, Vec::new());
    pieces.try_reserve_exact(items.len())?;
    for (index, item) in items.iter().enumerate() {
        let refuse =
            |_| type_error!("sequence item {index}: expected a bytes-like object, {} found", item.class().name());
        pieces.push(Buffer::of(item).map_err(refuse)?);
    }
    if iterable.exact::<List>().is_some_and(|list| list.len() != items.len()) {
        return Err(error!(RuntimeError, "sequence changed size during iteration"));
    }
    match &items[..] {
        [only] if let Some(only) = only.exact::<Bytes>() => Ok(only.clone()),
        _ => Bytes::join(separator, pieces.iter().map(|piece| &**piece)),
    }
}

fn make_table(from: &[u8], to: &[u8]) -> PyResult<Ref<Bytes>> {
    if from.len() != to.len() {
        return Err(value_error!("maketrans arguments must have same length"));
    }
    let mut table: [u8; 256] = std::array::from_fn(|byte| byte as u8);
    from.iter().zip(to).for_each(|(&from, &to)| table[usize::from(from)] = to);
    Ok(Bytes::new(&table))
}

/// The translated bytes, unless they are the same.
fn translate(bytes: &[u8], table: &[u8; 256], delete: &[u8]) -> Option<TextBuf> {
    let mut kept = [true; 256];
    delete.iter().for_each(|&byte| kept[usize::from(byte)] = false);
    let map = |&byte: &u8| table[usize::from(byte)];
    let translated: Vec<u8> = match delete {
        [] => bytes.iter().map(map).collect(),
        _ => bytes.iter().filter(|&&byte| kept[usize::from(byte)]).map(map).collect(),
    };
    (translated != bytes).then(|| TextBuf::from_latin1(translated))
}

fn translation_table(table: &Obj) -> PyResult<[u8; 256]> {
    if table.is_none() {
        return Ok(std::array::from_fn(|byte| byte as u8));
    }
    (*Buffer::of(table)?).try_into().map_err(|_| value_error!("translation table must be 256 characters long"))
}

macro_rules! binary_methods {
    ($block:ident, $class:ident) => {
        #[py_methods($class)]
        impl $block {
            fn __contains__(this: &$class, item: &Obj) -> PyResult<bool> {
                contains(this.contents().view(), item)
            }

            /// The string that the bytes stand for in the given encoding.
            fn decode(
                this: &$class,
                #[arg(named)] encoding: Option<CStr<'_>>,
                errors: Option<CStr<'_>>,
            ) -> PyResult<Ref<Str>> {
                let (encoding, errors) = codecs::with_defaults(encoding, errors)?;
                codecs::decode(latin1(this.contents().view()), encoding, errors)
            }

            /// Two hexadecimal digits for each byte, with sep between groups counted from the right.
            ///
            /// ```text
            /// >>> b'krait'.hex(), bytearray(b'krait').hex(' ', 2)
            /// ('6b72616974', '6b 7261 6974')
            /// ```
            fn hex(
                this: &$class,
                #[arg(named)] sep: Option<&Obj>,
                #[arg(default = 1)] bytes_per_sep: i32,
            ) -> PyResult<TextBuf> {
                hex_digits(latin1(this.contents().view()), sep, bytes_per_sep, true).map(TextBuf::from_latin1)
            }

            /// The bytes that pairs of hexadecimal digits stand for. Whitespace may separate the pairs.
            #[py(classmethod)]
            fn fromhex(class: &Type, string: &Obj) -> PyResult<Obj> {
                let exact = $class::make(Text::Latin1(&from_hex(string)?))?;
                if class.is_exactly::<$class>() { Ok(exact) } else { class.as_obj().call1(&exact) }
            }

            /// Whether it is all ASCII.
            fn isascii(this: &$class) -> bool {
                latin1(this.contents().view()).is_ascii()
            }

            /// The bytes-like objects of an iterable, with these bytes between them.
            fn join(this: &$class, iterable_of_bytes: &Obj) -> PyResult<Obj> {
                let joined = join(latin1(this.contents().view()), iterable_of_bytes)?;
                if $class::IS_MUTABLE { $class::make(Text::Latin1(&joined)) } else { Ok(joined.into()) }
            }

            /// A copy with new in place of old, at most count times.
            fn replace(
                this: &Ref<$class>,
                old: Buffer,
                new: Buffer,
                #[arg(default = -1)] count: isize,
            ) -> PyResult<Obj> {
                shared::replace(this, old.view(), new.view(), count)
            }

            /// A table for translate that maps each byte of frm to the one at the same place in to.
            #[py(staticmethod)]
            fn maketrans(frm: Buffer, to: Buffer) -> PyResult<Ref<Bytes>> {
                make_table(&frm, &to)
            }

            /// A copy without the bytes in delete, and with the others mapped through a table of 256.
            fn translate(this: &Ref<$class>, table: &Obj, #[arg(named)] delete: Option<&Obj>) -> PyResult<Obj> {
                let (table, delete) = (translation_table(table)?, delete.map(Buffer::of).transpose()?);
                ensure_room(this.contents().view().len())?;
                let translated =
                    translate(latin1(this.contents().view()), &table, delete.as_deref().unwrap_or_default());
                edited(this, translated)
            }
        }
    };
}

binary_methods!(BytesMethods, Bytes);
binary_methods!(ByteArrayMethods, ByteArray);
