//! Values that are computed on first use: bounds, constraints, defaults and the values of aliases.
//!
//! Invariant: a [`Lazy`] has a value or a function for it, and keeps the function after the value is known.

use krait_object::prelude::*;

use crate::type_repr::{push_all, push_type};

/// `annotationlib.Format.STRING`.
const STRING_FORMAT: i32 = 4;

#[derive(Trace)]
pub(crate) struct Lazy {
    value: Field<Option<Obj>>,
    evaluate: Field<Option<Obj>>,
}

impl Lazy {
    pub fn known(value: Obj) -> Self {
        Self { value: Field::new(Some(value)), evaluate: Field::new(None) }
    }

    pub fn pending(evaluate: Obj) -> Self {
        Self { value: Field::new(None), evaluate: Field::new(Some(evaluate)) }
    }

    /// The default of a type parameter.
    pub fn default(value: Option<Obj>) -> Self {
        Self::known(value.unwrap_or_else(NoDefault::get))
    }

    pub fn defer(&self, evaluate: Obj) {
        self.evaluate.set(Some(evaluate));
        self.value.set(None);
    }

    pub fn get(&self) -> PyResult<Obj> {
        let value = self.value.get().map_or_else(|| self.evaluate.get().unwrap_or_default().call(&[]), Ok)?;
        self.value.set(Some(value.clone()));
        Ok(value)
    }

    pub fn is_no_default(&self) -> bool {
        !self.evaluate.is_some() && self.value.get().is_some_and(|value| value.is_a::<NoDefault>())
    }

    /// A function that takes an `annotationlib.Format`, and returns the value in it.
    pub fn evaluator(&self) -> Obj {
        self.evaluate
            .get()
            .unwrap_or_else(|| Ref::new(ConstEvaluator { value: self.value.get().unwrap_or_default() }).into())
    }
}

/// Evaluates to a value that is already known.
#[py_class("_typing._ConstEvaluator")]
struct ConstEvaluator {
    value: Obj,
}

#[py_methods]
impl ConstEvaluator {
    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<constevaluator {}>", self.value.repr()?))
    }

    fn __call__(&self, format: i32) -> PyResult<Obj> {
        let mut text = TextBuf::new();
        match self.value.cast::<Tuple>() {
            _ if format != STRING_FORMAT => return Ok(self.value.clone()),
            Some(items) => {
                text.push_str("(");
                push_all(&mut text, items, ", ", push_type)?;
                text.push_str(")");
            }
            None => push_type(&mut text, &self.value)?,
        }
        Ok(text.into_obj())
    }
}

/// The class of NoDefault, which a type parameter without a default has in its place.
#[py_class("NoDefaultType")]
pub(crate) struct NoDefault;

struct Instance(Ref<NoDefault>);

impl Default for Instance {
    fn default() -> Self {
        Self(Ref::new(NoDefault))
    }
}

impl NoDefault {
    pub fn get() -> Obj {
        interpreter().state::<Instance>().0.to_obj()
    }
}

#[py_methods]
impl NoDefault {
    fn __new__(_cls: &Type, args: Args) -> PyResult<Obj> {
        if args.all().is_empty() { Ok(Self::get()) } else { Err(type_error!("NoDefaultType takes no arguments")) }
    }

    fn __repr__(_this: &Obj) -> &'static str {
        "typing.NoDefault"
    }

    fn __reduce__(_this: &Obj) -> &'static str {
        "NoDefault"
    }

    #[py(getter)]
    fn __module__(_this: &Obj) -> &'static str {
        "typing"
    }
}
