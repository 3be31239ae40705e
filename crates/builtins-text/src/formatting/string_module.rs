//! `_string`: the parser of `str.format`, for `string.Formatter`.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_text::format::template::{Accessor, argument_len, as_index, next_accessor, next_piece};

pub const MODULE: ModuleDef = ModuleDef {
    name: "_string",
    doc: "The parser behind str.format.",
    init: |module| module.add_functions::<Functions>(),
};

fn string(value: &Obj) -> PyResult<Ref<Str>> {
    value.cast().cloned().ok_or_else(|| type_error!("expected str, got {}", value.class().name()))
}

#[py_functions]
impl Functions {
    /// Iterates over a template's pieces: (literal, field name, format spec, conversion).
    fn formatter_parser(template: &Obj) -> PyResult<Ref<Pieces>> {
        Ok(Ref::new(Pieces { template: string(template)?, position: Cell::new(0) }))
    }

    /// The argument that a field name starts with, and an iterator of (is attribute, name or key).
    fn formatter_field_name_split(name: &Obj) -> PyResult<(Obj, Ref<Accessors>)> {
        let name = string(name)?;
        let first = name.text().slice(..argument_len(name.text()));
        let (argument, position) =
            (as_index(first)?.map_or_else(|| first.into_obj(), usize::into_obj), first.len().into());
        Ok((argument, Ref::new(Accessors { name, position })))
    }
}

#[py_class("formatteriterator")]
pub struct Pieces {
    template: Ref<Str>,
    position: Cell<usize>,
}

#[py_methods]
impl Pieces {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let mut position = self.position.get();
        let piece = next_piece(self.template.text(), &mut position);
        self.position.set(position);
        Ok(piece?.map(|piece| match piece.field {
            Some(field) => (piece.literal, field.name, field.spec, field.conversion.map(Str::from_char)).into_obj(),
            None => (piece.literal, (), (), ()).into_obj(),
        }))
    }
}

#[py_class("fieldnameiterator")]
pub struct Accessors {
    name: Ref<Str>,
    position: Cell<usize>,
}

#[py_methods]
impl Accessors {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let mut position = self.position.get();
        let accessor = next_accessor(self.name.text(), &mut position);
        self.position.set(position);
        Ok(accessor?.map(|accessor| match accessor {
            Accessor::Attribute(name) => (true, name).into_obj(),
            Accessor::Index(index) => (false, index).into_obj(),
            Accessor::Key(key) => (false, key).into_obj(),
        }))
    }
}
