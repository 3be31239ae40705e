//! Converts the values of a node's fields, in both directions.
//!
//! Invariant: importing checks types and presence only; whether the tree makes sense is for validation to say.

use std::cell::Cell;

use krait_compiler::Arena;
use krait_compiler::ast::{Constant, Location, Text};
use krait_compiler::parse::MAX_DEPTH;
use krait_numeric::{IBig, UBig};
use krait_object::prelude::*;
use krait_object::types::{Complex, FrozenSet};

use super::Ast;
use super::classes::{Classes, FieldType, Group};
use crate::{from_wtf8, to_wtf8};

/// The runtime walks constants recursively, so they may nest less deeply than nodes.
const MAX_CONSTANT_DEPTH: usize = 200;

pub(super) trait Convert<'a>: Sized {
    const TYPE: FieldType;

    fn export(&self, exporter: &Exporter<'a>) -> PyResult<Obj>;

    fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self>;

    /// What a field that is missing stands for, if it may be.
    fn absent() -> Option<Self> {
        None
    }
}

pub(super) const fn required(name: &'static str) -> FieldType {
    FieldType { name, optional: false, list: false }
}

pub(super) struct Exporter<'a> {
    pub classes: &'static Classes,
    pub arena: &'a Arena,
    pub optimize: u8,
    pub simplify: bool,
}

impl Exporter<'_> {
    pub fn node(&self, name: &str, values: &[Obj], location: Option<Location>) -> PyResult<Obj> {
        let entry = self.classes.named(name);
        let node = Ref::new_of(&entry.class, Ast)?.into_obj();
        entry.fields.iter().zip(values).try_for_each(|(name, value)| node.set_attr(name, value))?;
        let positions = location.into_iter().flat_map(|at| [at.line, at.column, at.end_line, at.end_column]);
        self.classes
            .positions
            .iter()
            .zip(positions)
            .try_for_each(|(name, value)| node.set_attr(name, &value.into_obj()))?;
        Ok(node)
    }
}

pub(super) struct Importer<'a> {
    pub classes: &'static Classes,
    pub arena: &'a Arena,
    pub depth: Cell<usize>,
}

/// The fields of one node, to be read in order.
pub(super) struct Fields<'n, 'a> {
    pub variant: &'static str,
    group: &'static Group,
    node: &'n Obj,
    names: std::slice::Iter<'static, Ref<Str>>,
    importer: &'n Importer<'a>,
}

impl<'a> Importer<'a> {
    /// Finds which of the group's classes `node` is an instance of.
    pub fn open<'n>(&'n self, node: &'n Obj, group: &'static Group) -> PyResult<Fields<'n, 'a>> {
        if self.depth.get() >= MAX_DEPTH || thread().check_stack().is_err() {
            return Err(error!(
                RecursionError,
                "maximum recursion depth exceeded while traversing '{}' node", group.name
            ));
        }
        let class_of = |name| &self.classes.named(name).class;
        let mut variants = group.variants.iter().map(|variant| variant.name);
        let mut found = variants.clone().find(|&name| group.is_product() || node.class().is(class_of(name)));
        while found.is_none()
            && let Some(name) = variants.next()
        {
            found = node.is_instance(class_of(name).as_obj())?.then_some(name);
        }
        let Some(variant) = found else {
            if node.is_none() && matches!(group.name, "expr" | "stmt") {
                return Err(value_error!(
                    "None disallowed in {} list",
                    if group.name == "expr" { "expression" } else { "statement" }
                ));
            }
            return Err(type_error!("expected some sort of {}, but got {}", group.name, node.repr()?));
        };
        self.depth.update(|depth| depth + 1);
        Ok(Fields { variant, group, node, names: self.classes.named(variant).fields.iter(), importer: self })
    }

    fn constant(&self, value: &Obj, depth: usize) -> PyResult<Constant<'a>> {
        if depth > MAX_CONSTANT_DEPTH {
            return Err(error!(RecursionError, "maximum recursion depth exceeded during compilation"));
        }
        let items = || {
            let items =
                value.to_vec()?.iter().map(|item| self.constant(item, depth + 1)).collect::<PyResult<Vec<_>>>()?;
            PyResult::Ok(&*self.arena.alloc_slice_copy(&items))
        };
        Ok(if value.is_none() {
            Constant::None
        } else if let Some(text) = value.exact::<Str>() {
            Constant::Str(self.arena.alloc_slice_copy(&to_wtf8(text)?))
        } else if let Some(truth) = value.as_bool() {
            Constant::Bool(truth)
        } else if value.class().is_exactly::<Int>() {
            Constant::integer(self.arena, value.parse()?)
        } else if let Some(real) = value.exact_float() {
            Constant::Float(real)
        } else if let Some(complex) = value.exact::<Complex>() {
            Constant::Complex(complex.real, complex.imag)
        } else if let Some(bytes) = value.exact::<Bytes>() {
            Constant::Bytes(self.arena.alloc_slice_copy(bytes))
        } else if value.exact::<Tuple>().is_some() {
            Constant::Tuple(items()?)
        } else if value.exact::<FrozenSet>().is_some() {
            Constant::FrozenSet(items()?)
        } else if value.is(&krait_object::ellipsis()) {
            Constant::Ellipsis
        } else {
            return Err(type_error!("got an invalid type in Constant: {}", value.class().short_name()));
        })
    }
}

impl Drop for Fields<'_, '_> {
    fn drop(&mut self) {
        self.importer.depth.update(|depth| depth - 1);
    }
}

impl<'a> Fields<'_, 'a> {
    /// The next field's value, if it is present and of a plausible type.
    fn next_value(&mut self, kind: FieldType) -> PyResult<Option<Obj>> {
        let Some(name) = self.names.next() else { return Ok(None) };
        let owner = self.variant;
        match self.node.find_attr(name)? {
            None if !kind.optional && !kind.list => Err(type_error!("required field \"{name}\" missing from {owner}")),
            Some(value) if kind.list && !value.is_a::<List>() => {
                Err(type_error!("{owner} field \"{name}\" must be a list, not a {}", value.class().short_name()))
            }
            Some(value)
                if value.is_none()
                    && !kind.optional
                    && matches!(kind.name, "expr" | "pattern" | "identifier" | "string") =>
            {
                Err(value_error!("field '{name}' is required for {owner}"))
            }
            found => Ok(found),
        }
    }

    pub fn next<T: Convert<'a>>(&mut self) -> PyResult<T> {
        match (self.next_value(T::TYPE)?, T::absent()) {
            (None, Some(default)) => Ok(default),
            (value, _) => T::import(&value.unwrap_or_default(), self.importer),
        }
    }

    pub fn location(&self) -> PyResult<Location> {
        let read = |index: usize, default: Option<i32>| {
            let (name, default) =
                (&self.importer.classes.positions[index], default.filter(|_| !self.group.requires_end_position()));
            match self.node.find_attr(name)?.filter(|value| default.is_none() || !value.is_none()) {
                Some(value) => i32::import(&value, self.importer),
                None => {
                    default.ok_or_else(|| type_error!("required field \"{name}\" missing from {}", self.group.name))
                }
            }
        };
        let (line, column) = (read(0, None)?, read(1, None)?);
        Ok(Location { line, column, end_line: read(2, Some(line))?, end_column: read(3, Some(column))? })
    }
}

impl<'a, T: Convert<'a>> Convert<'a> for &'a T {
    const TYPE: FieldType = T::TYPE;

    fn export(&self, exporter: &Exporter<'a>) -> PyResult<Obj> {
        T::export(self, exporter)
    }

    fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self> {
        Ok(importer.arena.alloc(T::import(value, importer)?))
    }
}

impl<'a, T: Convert<'a>> Convert<'a> for Option<T> {
    const TYPE: FieldType = FieldType { optional: true, ..T::TYPE };

    fn export(&self, exporter: &Exporter<'a>) -> PyResult<Obj> {
        self.as_ref().map_or_else(|| Ok(none()), |value| value.export(exporter))
    }

    fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self> {
        (!value.is_none()).then(|| T::import(value, importer)).transpose()
    }
}

impl<'a, T: Convert<'a>> Convert<'a> for &'a [T] {
    const TYPE: FieldType = FieldType { list: true, ..T::TYPE };

    fn export(&self, exporter: &Exporter<'a>) -> PyResult<Obj> {
        Ok(List::new(self.iter().map(|item| item.export(exporter)).collect::<PyResult<_>>()?).into())
    }

    fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self> {
        let items = value.parse::<&List>()?.to_vec()?;
        Ok(importer.arena.alloc_slice_try_fill_with(items.len(), |index| T::import(&items[index], importer))?)
    }

    fn absent() -> Option<Self> {
        Some(&[])
    }
}

impl<'a> Convert<'a> for &'a str {
    const TYPE: FieldType = required("identifier");

    fn export(&self, _: &Exporter<'a>) -> PyResult<Obj> {
        Ok(Str::intern(self).into())
    }

    fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self> {
        let text = value.exact::<Str>().ok_or_else(|| type_error!("AST identifier must be of type str"))?;
        Ok(importer.arena.alloc_str(text.as_str()?))
    }
}

impl<'a> Convert<'a> for Text<'a> {
    const TYPE: FieldType = required("string");

    fn export(&self, _: &Exporter<'a>) -> PyResult<Obj> {
        Ok(from_wtf8(self.0))
    }

    fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self> {
        match importer.constant(value, 0) {
            Ok(Constant::Str(text) | Constant::Bytes(text)) => Ok(Text(text)),
            _ => Err(type_error!("AST string must be of type str")),
        }
    }
}

impl<'a> Convert<'a> for i32 {
    const TYPE: FieldType = required("int");

    fn export(&self, _: &Exporter<'a>) -> PyResult<Obj> {
        Ok(self.into_obj())
    }

    fn import(value: &Obj, _: &Importer<'a>) -> PyResult<Self> {
        if value.int_view().is_some() {
            value.parse()
        } else {
            Err(value_error!("invalid integer value: {}", value.repr()?))
        }
    }
}

impl<'a> Convert<'a> for Constant<'a> {
    const TYPE: FieldType = required("constant");

    fn export(&self, exporter: &Exporter<'a>) -> PyResult<Obj> {
        Ok(match *self {
            Self::None => none(),
            Self::Ellipsis => krait_object::ellipsis(),
            Self::Bool(truth) => Obj::bool(truth),
            Self::Int(value) => Obj::int(value),
            Self::BigInt { negative, magnitude } => {
                Obj::big_int(IBig::from_parts(negative.into(), UBig::from_le_bytes(magnitude)))
            }
            Self::Float(value) => Obj::float(value),
            Self::Complex(real, imag) => Ref::new(Complex { real, imag }).into(),
            Self::Str(text) => from_wtf8(text),
            Self::Bytes(bytes) => Bytes::new(bytes).into(),
            Self::Tuple(items) => items.export(exporter)?.to_tuple()?.into(),
            Self::FrozenSet(items) => FrozenSet::from_items(&items.export(exporter)?.to_vec()?)?.into(),
            Self::Slice(_) | Self::Code(_) => {
                return Err(error!(SystemError, "a {} in a syntax tree", self.type_name()));
            }
        })
    }

    fn import(value: &Obj, importer: &Importer<'a>) -> PyResult<Self> {
        importer.constant(value, 0)
    }
}
