//! `str.translate` and `str.maketrans`.
//!
//! Invariant: within one call, the table is asked about each ASCII character at most once.

use krait_object::prelude::*;
use krait_text::MAX_CHAR;

enum Mapped {
    Char(u32),
    String(Ref<Str>),
    Dropped,
}

/// `mapping[c]`, or `None` in place of a `LookupError`.
pub fn look_up(mapping: &Obj, c: u32) -> PyResult<Option<Obj>> {
    match mapping.find_item(&c.into_obj()) {
        Err(error) if error.matches(&exc::LookupError) => Ok(None),
        found => found,
    }
}

fn map(table: &Obj, c: u32) -> PyResult<Mapped> {
    let Some(value) = look_up(table, c)? else { return Ok(Mapped::Char(c)) };
    match value.int_view().map(|code| u32::try_from(code.clamped())) {
        Some(Ok(c @ ..=MAX_CHAR)) => Ok(Mapped::Char(c)),
        Some(_) => Err(value_error!("character mapping must be in range(0x110000)")),
        None if value.is_none() => Ok(Mapped::Dropped),
        None => value
            .downcast()
            .map(Mapped::String)
            .map_err(|_| type_error!("character mapping must return integer, None or str")),
    }
}

pub fn translate(text: Text<'_>, table: &Obj) -> PyResult<TextBuf> {
    let (mut known, mut narrow) = ([const { None }; 128], Vec::with_capacity(text.len()));
    if let Text::Latin1(bytes) = text {
        // While ASCII maps to ASCII, a table of bytes does the work. Its other entries have the high bit set.
        let mut direct = [u8::MAX; 256];
        narrow.extend_from_slice(bytes);
        let mut done = 0;
        for byte in &mut narrow {
            if direct[usize::from(*byte)] == u8::MAX {
                let Some(slot) = known.get_mut(usize::from(*byte)) else { break };
                let Mapped::Char(c @ ..0x80) = *slot.insert(map(table, (*byte).into())?) else { break };
                direct[usize::from(*byte)] = c as u8;
            }
            (*byte, done) = (direct[usize::from(*byte)], done + 1);
        }
        narrow.truncate(done);
    }
    let (rest, mut out) = (text.slice(narrow.len()..), TextBuf::from_latin1(narrow));
    for c in rest {
        let mut other = None;
        let slot = known.get_mut(c as usize).unwrap_or(&mut other);
        let mapped = match slot {
            Some(mapped) => mapped,
            None => slot.insert(map(table, c)?),
        };
        match mapped {
            Mapped::Char(c) => out.push(*c),
            Mapped::String(string) => out.try_push_text(string.text())?,
            Mapped::Dropped => {}
        }
    }
    Ok(out)
}

pub fn table_from_strings(originals: &Obj, replacements: Text<'_>, dropped: Text<'_>) -> PyResult<Ref<Dict>> {
    let Some(originals) = originals.cast::<Str>() else {
        return Err(type_error!("first maketrans argument must be a string if there is a second argument"));
    };
    if originals.len() != replacements.len() {
        return Err(value_error!("the first two maketrans arguments must have equal length"));
    }
    let table = Dict::new();
    for (key, value) in
        originals.text().iter().zip(replacements.iter().map(Some)).chain(dropped.iter().map(|c| (c, None)))
    {
        table.set(key.into_obj(), value.into_obj())?;
    }
    Ok(table)
}

pub fn table_from_dict(mapping: &Obj) -> PyResult<Ref<Dict>> {
    let Some(mapping) = mapping.exact::<Dict>() else {
        return Err(type_error!("if you give only one argument to maketrans it must be a dict"));
    };
    let table = Dict::new();
    for (key, value) in mapping.entries() {
        let key = match key.cast::<Str>() {
            Some(string) if string.len() == 1 => string.text().get(0).into_obj(),
            Some(_) => return Err(value_error!("string keys in translatetable must be of length 1")),
            None if key.int_view().is_some() => key,
            None => return Err(type_error!("keys in translate table mustbe strings or integers")),
        };
        table.set(key, value)?;
    }
    Ok(table)
}
