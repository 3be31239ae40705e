//! Strings.

use super::memory::copy_to_c;
use super::objects::comparison;
use crate::prelude::*;

fn data(string: &Str) -> (*mut u8, usize) {
    match string.text() {
        Text::Latin1(units) => (units.as_ptr() as _, 1),
        Text::Ucs2(units) => (units.as_ptr() as _, 2),
        Text::Ucs4(units) => (units.as_ptr() as _, 4),
    }
}

/// Writes into a string that C code is still making.
unsafe fn overwrite(string: &Str, position: usize, text: Text<'_>) -> PyResult<()> {
    use std::slice::from_raw_parts_mut as units;
    if position > string.len() || text.len() > string.len() - position {
        return Err(error!(IndexError, "string index out of range"));
    }
    if text.max_char() > string.max_char() {
        return Err(value_error!("character out of range"));
    }
    match data(string) {
        (start, 1) => text.copy_to(units(start.add(position), text.len())),
        (start, 2) => text.copy_to(units(start.cast::<u16>().add(position), text.len())),
        (start, _) => text.copy_to(units(start.cast::<u32>().add(position), text.len())),
    }
    Ok(())
}

pub fn from_code_points(code_points: &[u32]) -> PyResult<Ref<Str>> {
    match code_points.iter().find(|&&code_point| code_point > 0x10ffff) {
        Some(bad) => Err(value_error!("character U+{bad:x} is not in range [U+0000; U+10ffff]")),
        None => Ok(Str::from_text(Text::Ucs4(code_points))),
    }
}

pub unsafe fn from_wide(start: *const u32, length: isize) -> PyResult<Ref<Str>> {
    from_code_points(array(start, if length == -1 { libc::wcslen(start.cast()) as isize } else { length })?)
}

fn code_points(string: &Str) -> Vec<u32> {
    string.text().iter().collect()
}

fn operand(value: &Obj) -> PyResult<&Ref<Str>> {
    value.cast().ok_or_else(|| type_error!("must be str, not {}", value.class().name()))
}

fn method(name: &Ref<Str>, values: &[Obj]) -> PyResult<Obj> {
    operand(&values[0]).and_then(|_| call_own::<Str>(name, values))
}

fn find(string: Obj, part: Obj, start: isize, end: isize, direction: c_int) -> PyResult<isize> {
    method(
        if direction > 0 { name!("find") } else { name!("rfind") },
        &[string, part, start.into_obj(), end.into_obj()],
    )?
    .parse()
}

/// The result of a search, which fails with -2.
pub struct Found(isize);

impl ToC for Found {
    type Raw = isize;
    const FAILURE: isize = -2;

    fn into_c(self) -> isize {
        self.0
    }
}

/// The start of a `_Py_Identifier`.
#[repr(C)]
pub struct Identifier {
    pub text: Chars,
}

/// The interned twins of identifiers, which C code borrows for good.
#[derive(Default)]
struct Identifiers(krait_object::types::SetTable);

api! {
    fn _PyUnicode_FromId(identifier: *const Identifier) -> P {
        let name = Name::from_c((*identifier).text)?.0.interned();
        interpreter().state::<Identifiers>().0.add(name.to_obj()).map(|()| address(&name))?
    }

    fn PyUnicode_New(length: isize, max_char: u32) -> Ref<Str> {
        match length {
            0 => Str::empty(),
            1.. if max_char <= 0x10ffff => Str::blank(length as usize, max_char)?,
            _ => return Err(bad_call()),
        }
    }

    fn PyUnicode_FromString(text: Chars) -> Ref<Str> { utf8(c_bytes(present(text)?))? }
    fn PyUnicode_FromStringAndSize(start: *const u8, length: isize) -> Ref<Str> { utf8(array(start, length)?)? }
    fn PyUnicode_FromWideChar(start: *const u32, length: isize) -> Ref<Str> { from_wide(start, length)? }
    fn PyUnicode_InternFromString(name: Name) -> Ref<Str> { name.0.interned() }
    fn PyUnicode_GetLength(string: Ref<Str>) -> usize { string.len() }
    fn PyUnicode_DATA(string: Ref<Str>) -> *mut u8 { data(&string).0 }
    fn PyUnicode_KIND(string: Ref<Str>) -> c_int { data(&string).1 as c_int }
    fn PyUnicode_AsUTF8(string: Ref<Str>) -> *const u8 { string.as_str()?.as_ptr() }
    fn PyUnicode_AsUCS4Copy(string: Ref<Str>) -> *mut u32 { copy_to_c(&code_points(&string))? }

    fn PyUnicode_FromKindAndData(width: c_int, start: *const u8, length: isize) -> Ref<Str> {
        match width {
            1 => Str::from_text(Text::Latin1(array(start, length)?)),
            2 => Str::from_text(Text::Ucs2(array(start.cast(), length)?)),
            _ if start.cast::<u32>().is_aligned() => from_code_points(array(start.cast(), length)?)?,
            _ => from_code_points(&(0..length).map(|at| start.cast::<u32>().offset(at).read_unaligned()).collect::<Vec<_>>())?,
        }
    }

    fn PyUnicode_FromOrdinal(code_point: u32) -> Ref<Str> {
        (code_point <= 0x10ffff).then(|| Str::from_char(code_point)).ok_or_else(|| value_error!("chr() arg not in range(0x110000)"))?
    }

    fn PyUnicode_FromObject(object: Obj) -> Ref<Str> {
        let refuse = || type_error!("Can't convert '{}' object to str implicitly", object.class().name());
        let string = object.cast::<Str>().ok_or_else(refuse)?;
        if object.exact::<Str>().is_some() { string.clone() } else { Str::from_text(string.text()) }
    }

    fn PyUnicode_InternInPlace(string: *mut P) {
        if string.read().is_null() || !peek(string.read()).is_a::<Str>() {
            return Ok(());
        }
        string.write(give(Ref::<Str>::from_pointer(string.read()).interned()));
    }

    fn PyUnicode_AsUTF8AndSize(string: P, length: *mut isize) -> *const u8 {
        store(length, -1);
        let string = Ref::<Str>::from_c(string)?;
        let text = string.as_str()?;
        store(length, text.len() as isize);
        text.as_ptr()
    }

    fn PyUnicode_AsUCS4(string: Ref<Str>, place: *mut u32, room: usize, adds_null: bool) -> *mut u32 {
        if string.len() + usize::from(adds_null) > room {
            return Err(error!(SystemError, "string is longer than the buffer"));
        }
        string.text().iter().chain(adds_null.then_some(0)).zip(0..).for_each(|(c, at)| place.add(at).write_unaligned(c));
        place
    }

    fn PyUnicode_AsWideChar(string: Ref<Str>, place: *mut u32, room: usize) -> usize {
        if place.is_null() {
            return Ok(string.len() + 1);
        }
        string.text().iter().chain([0]).zip(0..room).for_each(|(code_point, at)| place.add(at).write(code_point));
        string.len().min(room)
    }

    fn PyUnicode_AsWideCharString(string: Ref<Str>, length: *mut usize) -> *mut u32 {
        store(length, string.len());
        if length.is_null() && string.text().iter().any(|code_point| code_point == 0) {
            return Err(value_error!("embedded null character"));
        }
        copy_to_c(&code_points(&string))?
    }

    fn PyUnicode_ReadChar(string: Ref<Str>, index: usize) -> u32 {
        string.text().get(index).ok_or_else(|| error!(IndexError, "string index out of range"))?
    }

    fn PyUnicode_WriteChar(string: Ref<Str>, index: usize, code_point: u32) { overwrite(&string, index, Text::Ucs4(&[code_point]))? }

    fn PyUnicode_Fill(string: Ref<Str>, start: usize, length: usize, code_point: u32) -> usize {
        let count = length.min(string.len().saturating_sub(start));
        overwrite(&string, start, Text::Ucs4(&vec![code_point; count])).map(|()| count)?
    }

    fn PyUnicode_CopyCharacters(target: Ref<Str>, position: usize, source: Ref<Str>, start: usize, count: usize) -> usize {
        let rest = source.len().checked_sub(start).ok_or_else(|| error!(IndexError, "string index out of range"))?;
        overwrite(&target, position, source.text().slice(start..start + count.min(rest))).map(|()| count.min(rest))?
    }

    fn PyUnicode_Resize(string: *mut P, length: usize) {
        let old = Ref::<Str>::from_c(string.read())?;
        let new = if length == 0 { Str::empty() } else { Str::blank(length, old.max_char())? };
        overwrite(&new, 0, old.text().slice(..length.min(old.len())))?;
        drop(take(string.replace(give(new))));
    }

    fn PyUnicode_Substring(string: Ref<Str>, start: isize, end: isize) -> Ref<Str> {
        if start < 0 || end < 0 {
            return Err(error!(IndexError, "string index out of range"));
        }
        let end = string.len().min(end as usize);
        string.slice(end.min(start as usize)..end)
    }

    fn PyUnicode_Concat(left: Obj, right: Obj) -> Ref<Str> {
        let refuse = || type_error!("can only concatenate str (not \"{}\") to str", right.class().name());
        Str::join(None, [&**operand(&left)?, &**right.cast::<Str>().ok_or_else(refuse)?].into_iter())?
    }

    fn PyUnicode_Append(string: *mut P, other: P) {
        let left = Stolen::from_c(string.replace(null_mut()))?.0.ok_or_else(null_argument)?;
        let mut left = left.downcast::<Str>().map_err(|_| bad_call())?;
        Str::append(&mut left, &*Ref::<Str>::from_c(other)?)?;
        string.write(give(left));
    }

    fn PyUnicode_AppendAndDel(string: *mut P, other: P) {
        PyUnicode_Append(string, other);
        drop(Stolen::from_c(other));
    }

    fn PyUnicode_Compare(left: Obj, right: Obj) -> c_int {
        let refuse = || type_error!("Can't compare {} and {}", left.class().name(), right.class().name());
        left.cast::<Str>().zip(right.cast::<Str>()).map(|(left, right)| left.text().cmp(&right.text())).ok_or_else(refuse)? as c_int
    }

    fn PyUnicode_CompareWithASCIIString(string: Ref<Str>, other: Chars) -> c_int { string.text().cmp(&Text::Latin1(c_bytes(other))) as c_int }
    fn PyUnicode_Equal(left: Obj, right: Obj) -> bool { operand(&left)?.equals(operand(&right)?) }
    fn PyUnicode_EqualToUTF8(string: Ref<Str>, other: Chars) -> bool { str::from_utf8(c_bytes(other)).is_ok_and(|other| string.eq_str(other)) }

    fn PyUnicode_EqualToUTF8AndSize(string: Ref<Str>, other: *const u8, length: isize) -> bool {
        str::from_utf8(array(other, length)?).is_ok_and(|other| string.eq_str(other))
    }

    fn PyUnicode_RichCompare(left: Obj, right: Obj, op: c_int) -> Obj {
        let (op, both) = (comparison(op)?, left.cast::<Str>().zip(right.cast::<Str>()));
        both.map_or_else(not_implemented, |(left, right)| Obj::bool(op.holds(left.text().cmp(&right.text()))))
    }

    fn PyUnicode_Contains(string: Obj, part: Obj) -> bool { method(name!("__contains__"), &[string, part])?.is_true()? }
    fn PyUnicode_IsIdentifier(string: Obj) -> bool { method(name!("isidentifier"), &[string])?.is_true()? }
    fn PyUnicode_Format(format: Obj, values: Obj) -> Obj { method(name!("__mod__"), &[format, values])? }
    fn PyUnicode_Join(separator: Option<Obj>, parts: Obj) -> Obj { method(name!("join"), &[separator.unwrap_or(" ".into_obj()), parts])? }
    fn PyUnicode_Splitlines(string: Obj, keeps_ends: bool) -> Obj { method(name!("splitlines"), &[string, keeps_ends.into_obj()])? }
    fn PyUnicode_Partition(string: Obj, separator: Obj) -> Obj { method(name!("partition"), &[string, separator])? }
    fn PyUnicode_RPartition(string: Obj, separator: Obj) -> Obj { method(name!("rpartition"), &[string, separator])? }
    fn PyUnicode_Translate(string: Obj, table: Obj, _errors: Chars) -> Obj { method(name!("translate"), &[string, table])? }

    fn PyUnicode_Split(string: Obj, separator: Option<Obj>, most: isize) -> Obj {
        method(name!("split"), &[string, separator.into_obj(), most.into_obj()])?
    }

    fn PyUnicode_RSplit(string: Obj, separator: Option<Obj>, most: isize) -> Obj {
        method(name!("rsplit"), &[string, separator.into_obj(), most.into_obj()])?
    }

    fn PyUnicode_Replace(string: Obj, old: Obj, new: Obj, most: isize) -> Obj {
        method(name!("replace"), &[string, old, new, most.into_obj()])?
    }

    fn PyUnicode_Count(string: Obj, part: Obj, start: isize, end: isize) -> isize {
        method(name!("count"), &[string, part, start.into_obj(), end.into_obj()])?.parse()?
    }

    fn PyUnicode_Find(string: Obj, part: Obj, start: isize, end: isize, direction: c_int) -> Found {
        Found(find(string, part, start, end, direction)?)
    }

    fn PyUnicode_FindChar(string: Obj, code_point: u32, start: isize, end: isize, direction: c_int) -> Found {
        Found(find(string, from_code_points(&[code_point])?.into(), start, end, direction)?)
    }

    fn PyUnicode_Tailmatch(string: Obj, part: Obj, start: isize, end: isize, direction: c_int) -> isize {
        let name = if direction > 0 { name!("endswith") } else { name!("startswith") };
        method(name, &[string, operand(&part)?.to_obj(), start.into_obj(), end.into_obj()])?.is_true()?.into()
    }

    fn PyUnicode_InternImmortal(string: *mut P) { PyUnicode_InternInPlace(string); super::objects::Py_NewRef(string.read()); }
}
