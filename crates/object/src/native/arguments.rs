//! The arguments of a call, borrowed from the caller.

use crate::prelude::*;

/// Positional values, then keyword values, with a tuple that names the latter.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    values: &'a [Obj],
    /// Not empty, and no longer than `values`.
    names: Option<&'a Tuple>,
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn new(values: &'a [Obj], names: Option<&'a Tuple>) -> Self {
        Self { values, names: names.filter(|names| names.len().wrapping_sub(1) < values.len()) }
    }

    #[inline(always)]
    pub fn positional(values: &'a [Obj]) -> Self {
        Self { values, names: None }
    }

    #[inline(always)]
    pub fn one(value: &'a Obj) -> Self {
        Self::positional(std::slice::from_ref(value))
    }

    /// Lends `work` the arguments `*values, **keywords`.
    #[inline]
    pub fn with_dict<R>(
        values: &[Obj],
        keywords: Option<&Dict>,
        work: impl FnOnce(Args<'_>) -> PyResult<R>,
    ) -> PyResult<R> {
        let Some(keywords) = keywords.filter(|keywords| !keywords.is_empty()) else {
            return work(Args::positional(values));
        };
        let (mut names, mut all) =
            (Vec::with_capacity(keywords.len()), Vec::with_capacity(values.len() + keywords.len()));
        all.extend_from_slice(values);
        for (name, value) in keywords.entries() {
            if !name.is_a::<Str>() {
                return Err(type_error!("keywords must be strings"));
            }
            names.push(name);
            all.push(value);
        }
        work(Args::new(&all, Some(&Tuple::from_vec(names))))
    }

    /// The positional values and then the keyword ones.
    #[inline(always)]
    pub fn all(self) -> &'a [Obj] {
        self.values
    }

    #[inline(always)]
    pub fn names(self) -> Option<&'a Tuple> {
        self.names
    }

    /// The positional values.
    #[inline(always)]
    pub fn values(self) -> &'a [Obj] {
        self.names.map_or(self.values, |names| &self.values[..self.values.len() - names.len()])
    }

    #[inline]
    pub fn keywords(self) -> Keywords<'a> {
        Keywords {
            names: self.names.map_or(&[], Tuple::as_slice),
            values: &self.values[self.values().len()..],
            taken: None,
        }
    }

    /// The first positional value, and the other arguments.
    #[inline(always)]
    pub fn split_first(self) -> Option<(&'a Obj, Self)> {
        Some((self.values().first()?, Self { values: &self.values[1..], names: self.names }))
    }

    /// The positional values of a call to a function that takes no keywords.
    #[inline]
    pub fn without_keywords(self, function: &str) -> PyResult<&'a [Obj]> {
        if self.names.is_none() { Ok(self.values) } else { Err(type_error!("{function}() takes no keyword arguments")) }
    }
}

/// The keyword arguments that no parameter took: `**kwargs`.
#[derive(Clone, Copy)]
pub struct Keywords<'a> {
    names: &'a [Obj],
    values: &'a [Obj],
    /// Knows the names of the parameters.
    pub(super) taken: Option<super::signature::PositionOf>,
}

impl<'a> Keywords<'a> {
    pub fn iter(self) -> impl Iterator<Item = (&'a Ref<Str>, &'a Obj)> {
        let pairs = self.names.iter().zip(self.values).filter_map(|(name, value)| Some((name.cast::<Str>()?, value)));
        pairs.filter(move |(name, _)| {
            self.taken.and_then(|position_of| position_of(name.as_ascii()?.as_bytes())).is_none()
        })
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.names.is_empty() || self.iter().next().is_none()
    }

    pub fn to_dict(self) -> PyResult<Ref<Dict>> {
        let dict = Dict::new();
        dict.reserve(self.names.len())?;
        self.iter().try_for_each(|(name, value)| dict.set(name.to_obj(), value.clone()))?;
        Ok(dict)
    }
}
