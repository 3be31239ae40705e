//! `collections.defaultdict`.
//!
//! Invariant: it is a dict in every way, and only `__missing__` calls the factory.

use krait_builtins_containers::sequence::guarded_repr;
use krait_builtins_containers::update_dict;
use krait_object::prelude::*;

/// A dict that makes the value for a missing key by calling default_factory.
#[py_class("collections.defaultdict", subclassable, base = Dict)]
#[derive(Default)]
pub struct DefaultDict {
    dict: Dict,
    factory: Field<Obj>,
}

/// An instance of the same class and with the same factory as `model`, holding `entries`.
fn like(model: &Ref<DefaultDict>, entries: &Obj) -> PyResult<Obj> {
    model.as_obj().class().as_obj().call2(&model.factory.get(), entries)
}

fn union(model: &Ref<DefaultDict>, left: &Obj, right: &Obj) -> PyResult<Obj> {
    if !left.is_a::<Dict>() || !right.is_a::<Dict>() {
        return Ok(not_implemented());
    }
    let result = like(model, left)?;
    update_dict(result.parse()?, right).map(|()| result)
}

#[py_methods]
impl DefaultDict {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(this: &Ref<Self>, args: Args<'_>) -> PyResult<()> {
        let (factory, rest) = args.split_first().map_or((none(), args), |(factory, rest)| (factory.clone(), rest));
        if !factory.is_none() && !factory.is_callable() {
            return Err(type_error!("first argument must be callable or None"));
        }
        this.factory.set(factory);
        Dict::class().slots().init().map_or(Ok(()), |init| init(this.as_obj(), rest).map(drop))
    }

    /// Store what default_factory returns under the key, and return it; KeyError if there is no factory.
    fn __missing__(&self, key: &Obj) -> PyResult<Obj> {
        let factory = self.factory.get();
        if factory.is_none() { Err(exc::KeyError.with(key)) } else { self.dict.set_default(key, factory.call(&[])?) }
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let entries = Dict::class().as_obj().call_method(name!("__repr__"), std::slice::from_ref(this.as_obj()))?;
        let factory = this.factory.get();
        let factory = guarded_repr(&factory, "...", || Ok(factory.repr()?.text().into()))?;
        Ok(format!("{}({}, {})", this.as_obj().class().short_name(), factory.str()?, entries.str()?))
    }

    fn __or__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        union(this, this.as_obj(), other)
    }

    fn __ror__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        union(this, other, this.as_obj())
    }

    /// A new defaultdict with the same factory and entries.
    fn copy(this: &Ref<Self>) -> PyResult<Obj> {
        like(this, this.as_obj())
    }

    /// A new defaultdict with the same factory and entries.
    fn __copy__(this: &Ref<Self>) -> PyResult<Obj> {
        Self::copy(this)
    }

    fn __reduce__(this: &Ref<Self>) -> PyResult<Obj> {
        let factory = this.factory.get();
        let arguments = if factory.is_none() { Tuple::empty() } else { Tuple::new([factory]) };
        let items = this.as_obj().call_method(name!("items"), &[])?.get_iter()?;
        Ok((this.as_obj().class(), arguments, (), (), items).into_obj())
    }

    /// What __missing__ calls, or None.
    #[py(getter)]
    fn default_factory(&self) -> Obj {
        self.factory.get()
    }

    #[py(setter)]
    fn set_default_factory(&self, factory: Option<Obj>) {
        self.factory.set(factory.unwrap_or_default());
    }
}
