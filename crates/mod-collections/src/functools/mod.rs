//! `_functools`: the native tools behind `functools`.

mod lru_cache;
mod partial;

use krait_object::prelude::*;
use krait_object::types::BoundMethod;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<partial::Partial>()?;
    module.add_class::<partial::Placeholder>()?;
    module.set("Placeholder", partial::Placeholder::instance())?;
    module.add_class::<lru_cache::LruCache>()?;
    module.add_functions::<Functools>()
}

/// `__get__` for a callable that binds as a function does.
fn bind_as_method(callable: &Obj, instance: Option<&Obj>) -> Obj {
    instance.map_or_else(|| callable.clone(), |instance| BoundMethod::new(callable.clone(), instance.clone()).into())
}

fn check_callable(function: &Obj) -> PyResult<()> {
    if function.is_callable() { Ok(()) } else { Err(type_error!("the first argument must be callable")) }
}

/// A sort key that orders its object by a three-way comparison function.
#[py_class("functools.KeyWrapper")]
struct KeyWrapper {
    compare: Obj,
    object: Field<Option<Obj>>,
}

#[py_methods]
impl KeyWrapper {
    fn __call__(&self, #[arg(named)] obj: Obj) -> Ref<Self> {
        Ref::new(Self { compare: self.compare.clone(), object: Field::new(Some(obj)) })
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let other = other.exact::<Self>().ok_or_else(|| type_error!("other argument must be K instance"))?;
        let (left, right) =
            self.object.get().zip(other.object.get()).ok_or_else(|| error!(AttributeError, "object"))?;
        self.compare.call2(&left, &right)?.rich_compare(&Obj::int(0), op)
    }

    /// The object that the key stands for.
    #[py(getter)]
    fn obj(&self) -> Option<Obj> {
        self.object.get()
    }

    #[py(setter)]
    fn set_obj(&self, object: Option<Obj>) {
        self.object.set(object);
    }

    #[py(getter)]
    fn __text_signature__(&self) -> &'static str {
        "(obj)"
    }
}

#[py_functions]
impl Functools {
    /// Fold an iterable from the left with a function of two arguments, starting from initial if it is given.
    fn reduce(function: &Obj, iterable: &Obj, #[arg(named)] initial: Option<Obj>) -> PyResult<Obj> {
        let mut items = iterable.iterate().map_err(|error| match error.matches(&exc::TypeError) {
            true => type_error!("reduce() arg 2 must support iteration"),
            false => error,
        })?;
        let first = initial.map(Ok).or_else(|| items.next());
        let first = first.ok_or_else(|| type_error!("reduce() of empty iterable with no initial value"))??;
        items.try_fold(first, |total, item| function.call2(&total, &item?))
    }

    /// Turn a function that returns a negative, zero or positive number into a key function.
    fn cmp_to_key(#[arg(named)] mycmp: Obj) -> Ref<KeyWrapper> {
        Ref::new(KeyWrapper { compare: mycmp, object: Field::default() })
    }
}
