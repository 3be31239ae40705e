//! `types.MappingProxyType`.
//!
//! Invariant: the proxy forwards reads, and offers no way to write.

use krait_object::prelude::*;

use crate::sequence::join_reprs;

/// A read-only view of a mapping.
#[py_class("mappingproxy", symbol = "PyDictProxy_Type", mapping)]
pub struct MappingProxy {
    mapping: Obj,
}

impl MappingProxy {
    pub fn new(mapping: Obj) -> Ref<Self> {
        Ref::new(Self { mapping })
    }

    /// Proxies of proxies can nest to any depth.
    fn target(&self) -> PyResult<&Obj> {
        thread().check_stack().map(|()| &self.mapping)
    }
}

fn unwrap(operand: &Obj) -> PyResult<&Obj> {
    operand.exact::<MappingProxy>().map_or(Ok(operand), |proxy| proxy.target())
}

#[py_methods]
impl MappingProxy {
    fn __new__(_: &Type, #[arg(named)] mapping: Obj) -> PyResult<Ref<Self>> {
        if mapping.class().slots().get_item().is_none() || mapping.is_a::<List>() || mapping.is_a::<Tuple>() {
            return Err(type_error!("mappingproxy() argument must be a mapping, not {}", mapping.class().name()));
        }
        Ok(Self::new(mapping))
    }

    fn __repr__(&self) -> PyResult<TextBuf> {
        join_reprs("mappingproxy(", std::iter::once(self.mapping.clone()), ")")
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        self.mapping.str()
    }

    fn __hash__(&self) -> PyResult<i64> {
        self.target()?.hash()
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        if op.is_equality() { self.mapping.rich_compare(other, op) } else { Ok(not_implemented()) }
    }

    fn __len__(&self) -> PyResult<usize> {
        self.target()?.length()
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.target()?.get_iter()
    }

    fn __contains__(&self, key: &Obj) -> PyResult<bool> {
        self.target()?.contains(key)
    }

    fn __getitem__(&self, key: &Obj) -> PyResult<Obj> {
        self.target()?.get_item(key)
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        unwrap(this)?.binary(BinaryOp::Or, unwrap(other)?)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__or__(other, this)
    }

    fn __ior__(&self, _: &Obj) -> PyResult<Obj> {
        Err(type_error!("'|=' is not supported by mappingproxy; use '|' instead"))
    }

    /// An iterator over the keys, from the last to the first.
    fn __reversed__(&self) -> PyResult<Obj> {
        self.target()?.call_method(name!("__reversed__"), &[])
    }

    /// A generic alias, such as mappingproxy[str, int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// The value for a key, or the default if the key is absent.
    fn get(&self, key: Obj, #[arg(none)] default: Option<Obj>) -> PyResult<Obj> {
        self.target()?.call_method(name!("get"), &[key, default.unwrap_or_default()])
    }

    /// A view of the keys.
    fn keys(&self) -> PyResult<Obj> {
        self.target()?.call_method(name!("keys"), &[])
    }

    /// A view of the values.
    fn values(&self) -> PyResult<Obj> {
        self.target()?.call_method(name!("values"), &[])
    }

    /// A view of the (key, value) pairs.
    fn items(&self) -> PyResult<Obj> {
        self.target()?.call_method(name!("items"), &[])
    }

    /// A copy of the mapping behind the proxy.
    fn copy(&self) -> PyResult<Obj> {
        self.target()?.call_method(name!("copy"), &[])
    }
}
