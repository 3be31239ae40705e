//! The values of t-strings: `Template` and `Interpolation`.
//!
//! Invariant: a template has one more string than it has interpolations, and they alternate.

use std::cell::Cell;

use krait_object::prelude::*;

/// The strings and the interpolations of a t-string.
#[py_class("string.templatelib.Template")]
pub struct Template {
    pub strings: Ref<Tuple>,
    pub interpolations: Ref<Tuple>,
}

impl Template {
    /// Joins adjacent strings, and puts an empty one wherever there is none.
    fn from_parts(parts: impl Iterator<Item = Obj>) -> PyResult<Ref<Self>> {
        let (mut strings, mut interpolations) = (Vec::new(), Vec::new());
        let mut text = Str::empty();
        for part in parts {
            if let Some(more) = part.cast::<Str>() {
                Str::append(&mut text, more)?;
            } else if part.is_a::<Interpolation>() {
                strings.push(std::mem::replace(&mut text, Str::empty()).into());
                interpolations.push(part);
            } else {
                let class = part.class().full_name();
                return Err(type_error!(
                    "Template.__new__ *args need to be of type 'str' or 'Interpolation', got {class}"
                ));
            }
        }
        strings.push(text.into());
        Ok(Ref::new(Self { strings: Tuple::from_vec(strings), interpolations: Tuple::from_vec(interpolations) }))
    }

    /// The strings and the interpolations in turn, from the one at `start`.
    fn parts(&self, start: usize) -> impl Iterator<Item = Obj> {
        (start..).map_while(|index| [&self.strings, &self.interpolations][index % 2].get(index / 2).cloned())
    }
}

#[py_methods]
impl Template {
    fn __new__(_cls: &Type, args: Args) -> PyResult<Ref<Self>> {
        if !args.keywords().is_empty() {
            return Err(type_error!("Template.__new__ only accepts *args arguments"));
        }
        Self::from_parts(args.values().iter().cloned())
    }

    #[py(classmethod)]
    fn __class_getitem__(cls: &Type, key: &Obj) -> PyResult<Obj> {
        cls.generic_alias(key)
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!(
            "Template(strings={}, interpolations={})",
            self.strings.as_obj().repr()?,
            self.interpolations.as_obj().repr()?
        ))
    }

    fn __iter__(template: Ref<Self>) -> Ref<TemplateIterator> {
        Ref::new(TemplateIterator { template, position: Cell::new(0) })
    }

    fn __concat__(&self, other: &Obj) -> PyResult<Ref<Self>> {
        let Some(other) = other.cast::<Self>() else {
            let (own, class) = (Self::class().full_name(), other.class().full_name());
            return Err(type_error!("can only concatenate {own} (not \"{class}\") to {own}"));
        };
        Self::from_parts(self.parts(0).chain(other.parts(0)))
    }

    fn __reduce__(&self) -> PyResult<(Obj, Obj)> {
        let rebuild = interpreter().import_from("string.templatelib", name!("_template_unpickle"))?;
        Ok((rebuild, (self.strings(), self.interpolations()).into_obj()))
    }

    #[py(getter)]
    fn strings(&self) -> Ref<Tuple> {
        self.strings.clone()
    }

    #[py(getter)]
    fn interpolations(&self) -> Ref<Tuple> {
        self.interpolations.clone()
    }

    /// The value of each interpolation.
    #[py(getter)]
    fn values(&self) -> PyResult<Ref<Tuple>> {
        self.interpolations
            .iter()
            .map(|each| each.get_attr(name!("value")))
            .collect::<PyResult<_>>()
            .map(Tuple::from_vec)
    }
}

/// Yields a template's interpolations and those of its strings that are not empty.
#[py_class("string.templatelib.TemplateIter")]
struct TemplateIterator {
    template: Ref<Template>,
    position: Cell<usize>,
}

#[py_methods]
impl TemplateIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        let mut parts =
            self.template.parts(self.position.get()).inspect(|_| self.position.update(|position| position + 1));
        parts.find(|part| !part.cast::<Str>().is_some_and(|text| text.is_empty()))
    }
}

/// A replacement field of a t-string.
#[py_class("string.templatelib.Interpolation")]
pub struct Interpolation {
    pub value: Obj,
    pub expression: Obj,
    /// `None`, `"a"`, `"r"` or `"s"`.
    pub conversion: Obj,
    pub format_spec: Obj,
}

#[py_methods]
impl Interpolation {
    fn __new__(
        _cls: &Type,
        #[arg(named)] value: Obj,
        #[arg(default = Str::empty())] expression: Ref<Str>,
        #[arg(none)] conversion: Option<Ref<Str>>,
        #[arg(default = Str::empty())] format_spec: Ref<Str>,
    ) -> PyResult<Ref<Self>> {
        if conversion.as_ref().is_some_and(|letter| !matches!(letter.as_ascii(), Some("a" | "r" | "s"))) {
            return Err(value_error!("Interpolation() argument 'conversion' must be one of 's', 'a' or 'r'"));
        }
        Ok(Ref::new(Self {
            value,
            expression: expression.into(),
            conversion: conversion.into_obj(),
            format_spec: format_spec.into(),
        }))
    }

    #[py(classmethod)]
    fn __class_getitem__(cls: &Type, key: &Obj) -> PyResult<Obj> {
        cls.generic_alias(key)
    }

    #[py(constant)]
    fn __match_args__() -> Ref<Tuple> {
        Tuple::new(["value", "expression", "conversion", "format_spec"].map(IntoObj::into_obj))
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("Interpolation{}", self.__reduce__().1.as_obj().repr()?))
    }

    fn __reduce__(&self) -> (Obj, Ref<Tuple>) {
        (Self::class().to_obj(), Tuple::new([self.value(), self.expression(), self.conversion(), self.format_spec()]))
    }

    #[py(getter)]
    fn value(&self) -> Obj {
        self.value.clone()
    }

    #[py(getter)]
    fn expression(&self) -> Obj {
        self.expression.clone()
    }

    #[py(getter)]
    fn conversion(&self) -> Obj {
        self.conversion.clone()
    }

    #[py(getter)]
    fn format_spec(&self) -> Obj {
        self.format_spec.clone()
    }
}
