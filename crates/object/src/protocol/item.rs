//! Length, subscripts and membership.

use crate::prelude::*;

impl Obj {
    /// `len(self)`.
    #[inline]
    pub fn length(&self) -> PyResult<usize> {
        self.class()
            .slots()
            .len()
            .ok_or_else(|| type_error!("object of type '{}' has no len()", self.class().name()))?(self)
    }

    /// `operator.length_hint(self, default)`.
    pub fn length_hint(&self, default: usize) -> PyResult<usize> {
        fn unless_type_error<T>(error: Exc) -> PyResult<Option<T>> {
            if error.matches(&exc::TypeError) { Ok(None) } else { Err(error) }
        }
        if let Some(length) = self.class().slots().len()
            && let Some(length) = length(self).map(Some).or_else(unless_type_error)?
        {
            return Ok(length);
        }
        let hint = self.call_special(name!("__length_hint__"), &[]).or_else(unless_type_error)?;
        match hint.filter(|hint| !hint.is_not_implemented()) {
            None => Ok(default),
            Some(hint) if !hint.is_a::<Int>() => {
                Err(type_error!("__length_hint__ must be an integer, not {}", hint.class().name()))
            }
            Some(hint) => {
                hint.parse::<isize>()?.try_into().map_err(|_| value_error!("__length_hint__() should return >= 0"))
            }
        }
    }

    /// Whether it can be indexed and is no dict: CPython's test for a sequence.
    pub fn is_sequence(&self) -> bool {
        let class = self.class();
        if class.has(crate::class::flags::FOREIGN) {
            return (crate::class::foreign::hooks().is_sequence)(class);
        }
        let native_mapping = class.has(crate::class::flags::MAPPING) && !class.has(crate::class::flags::HEAP_TYPE);
        class.slots().get_item().is_some() && !self.is_a::<Dict>() && !native_mapping
    }

    /// `self[key]`.
    #[inline]
    pub fn get_item(&self, key: &Self) -> PyResult<Self> {
        self.class().slots().get_item().unwrap_or(Self::subscript_class)(self, key)
    }

    fn subscript_class(&self, key: &Self) -> PyResult<Self> {
        let Some(class) = self.cast::<Type>() else {
            return Err(type_error!("'{}' object is not subscriptable", self.class().name()));
        };
        if class.is_exactly::<Type>() {
            return class.generic_alias(key);
        }
        let method = self.find_attr(name!("__class_getitem__"))?.filter(|method| !method.is_none());
        method.ok_or_else(|| type_error!("type '{}' is not subscriptable", class.name()))?.call1(key)
    }

    /// `self[key] = value`.
    #[inline]
    pub fn set_item(&self, key: &Self, value: &Self) -> PyResult<()> {
        let refuse = || type_error!("'{}' object does not support item assignment", self.class().name());
        self.class().slots().set_item().ok_or_else(refuse)?(self, key, value).map(drop)
    }

    /// `del self[key]`.
    pub fn del_item(&self, key: &Self) -> PyResult<()> {
        let verb = || if self.is_sequence() && key.has_index() { "doesn't" } else { "does not" };
        let refuse = || type_error!("'{}' object {} support item deletion", self.class().name(), verb());
        self.class().slots().del_item().ok_or_else(refuse)?(self, key).map(drop)
    }

    /// `self[key]`, with `None` in place of a `KeyError`.
    pub fn find_item(&self, key: &Self) -> PyResult<Option<Self>> {
        match self.exact::<Dict>() {
            Some(dict) => dict.get(key),
            None => self
                .get_item(key)
                .map(Some)
                .or_else(|error| if error.matches(&exc::KeyError) { Ok(None) } else { Err(error) }),
        }
    }

    /// `list(self.keys())`.
    pub fn mapping_keys(&self) -> PyResult<Vec<Self>> {
        self.call_method(name!("keys"), &[])?.to_vec()
    }

    /// `item in self`.
    pub fn contains(&self, item: &Self) -> PyResult<bool> {
        if let Some(contains) = self.class().slots().contains() {
            return contains(self, item);
        }
        if !self.is_iterable() {
            return Err(type_error!("argument of type '{}' is not a container or iterable", self.class().name()));
        }
        self.iterate()?
            .map(|member| member?.equals(item))
            .find(|answer| !matches!(answer, Ok(false)))
            .unwrap_or(Ok(false))
    }
}

impl Type {
    /// `types.GenericAlias(self, parameters)`: what a builtin `__class_getitem__` returns.
    pub fn generic_alias(&self, parameters: &Obj) -> PyResult<Obj> {
        Ok((interpreter().services.generic_alias)(self, parameters))
    }
}
