//! How a builtin iterator that a loop has met is made up.

use krait_builtins_containers::{Enumerate, Zip};
use krait_object::prelude::*;

use super::Seen;
use crate::runtime::objects::{Entries, Form};

const DEEPEST: usize = 3;
const MOST_ZIPPED: usize = 4;

/// The kind of an iterator, and those that it draws on. None of them runs Python code.
#[derive(Clone, PartialEq)]
pub struct Source(pub Form, pub Vec<Source>);

impl Source {
    const PLAIN: [Form; 8] = [
        Form::ListIterator,
        Form::TupleIterator,
        Form::RangeIterator,
        Form::AsciiIterator,
        Form::BytesIterator,
        Form::DictIterator(Entries::Keys),
        Form::DictIterator(Entries::Values),
        Form::DictIterator(Entries::Items),
    ];

    pub fn of(iterator: &Obj, depth: usize) -> Option<Self> {
        let inner = |source| Self::of(source, depth + 1);
        match (iterator.exact::<Enumerate>(), iterator.exact::<Zip>()) {
            _ if depth > DEEPEST => None,
            (Some(counted), _) => Some(Self(Form::Enumerate, vec![inner(&counted.source)?])),
            (_, Some(zipped)) => {
                let sources = zipped.lenient_sources().filter(|sources| (1..=MOST_ZIPPED).contains(&sources.len()))?;
                Some(Self(Form::Zip, sources.iter().map(inner).collect::<Option<_>>()?))
            }
            _ => Self::PLAIN
                .into_iter()
                .find(|form| iterator.class().is(form.class()))
                .map(|form| Self(form, Vec::new())),
        }
    }

    /// For an input whose kinds say it all.
    pub fn of_kinds(seen: Seen) -> Option<Self> {
        Self::PLAIN[..3].iter().find(|form| seen.only(Seen::of_class(form.class()))).map(|&form| Self(form, Vec::new()))
    }
}
