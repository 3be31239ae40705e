//! Getting, setting and deleting attributes, and the descriptor protocol.

use crate::class::attributes::Attributes;
use crate::class::{Slot, flags};
use crate::prelude::*;

impl Type {
    /// Whether instances look attributes up as `object` does.
    #[inline(always)]
    pub fn has_generic_getter(&self) -> bool {
        self.slots().same(Object::static_type().unprepared().slots(), Slot::GetAttribute)
    }

    #[inline(always)]
    pub fn has_generic_setter(&self) -> bool {
        self.slots().same(Object::static_type().unprepared().slots(), Slot::SetAttr)
    }

    /// Whether instances, as class attributes, win over an instance's own attributes.
    #[inline(always)]
    pub fn is_data_descriptor(&self) -> bool {
        self.slots().has(Slot::Set) || self.slots().has(Slot::Delete)
    }
}

fn unless_attribute_error(result: PyResult<Obj>) -> PyResult<Option<Obj>> {
    match result {
        Err(error) if error.matches(&exc::AttributeError) => Ok(None),
        result => result.map(Some),
    }
}

impl Obj {
    /// The string that names an attribute.
    #[inline]
    pub fn attribute_name(&self) -> PyResult<&Ref<Str>> {
        self.cast().ok_or_else(|| type_error!("attribute name must be string, not '{}'", self.class().name()))
    }

    /// What a class attribute gives for an instance, or for the class itself.
    #[inline]
    pub fn bind(&self, instance: Option<&Self>, class: &Type) -> PyResult<Self> {
        match self.class().slots().get() {
            Some(get) => get(self, instance, Some(class.as_obj())),
            None => Ok(self.clone()),
        }
    }

    /// A special method, looked up on the class alone and bound.
    pub fn special(&self, name: &Ref<Str>) -> PyResult<Option<Self>> {
        self.class().lookup(name).map(|attribute| attribute.bind(Some(self), self.class())).transpose()
    }

    /// The class attribute that `self.name` would bind as a method, if that is what it would do.
    #[inline]
    pub fn unbound_method(&self, name: &Ref<Str>) -> Option<Self> {
        let class = self.class();
        let method = class.has_generic_getter().then(|| class.lookup(name))??;
        (method.class().has(flags::METHOD_DESCRIPTOR) && self.own_attribute(name).is_none()).then_some(method)
    }

    /// An entry of the instance's `__dict__`.
    #[inline]
    pub fn own_attribute(&self, name: &Ref<Str>) -> Option<Self> {
        match Attributes::of_object(self) {
            Some(attributes) => attributes.get(name),
            None => self.c_dict()?.get()?.get_name(name),
        }
    }

    /// The instance's `__dict__`, if its class gives it one.
    pub fn instance_dict(&self) -> Option<Ref<Dict>> {
        Attributes::of_object(self).map(Attributes::dict).or_else(|| self.ensure_c_dict())
    }

    #[cold]
    pub fn no_attribute(&self, name: &Ref<Str>) -> Exc {
        self.blame(error!(AttributeError, "'{}' object has no attribute '{name}'", self.class().name()), name)
    }

    /// Records in an `AttributeError` what was asked of which object, for "Did you mean".
    #[cold]
    fn blame(&self, error: Exc, name: &Ref<Str>) -> Exc {
        if error.matches(&exc::AttributeError) && error.as_obj().members()[..2].iter().all(|field| !field.is_some()) {
            error.set_field(0, Some(name.to_obj()));
            error.set_field(1, Some(self.clone()));
        }
        error
    }

    /// `object.__getattribute__`, with `None` where the attribute is missing.
    #[inline]
    pub fn generic_find_attr(&self, name: &Ref<Str>) -> PyResult<Option<Self>> {
        let class = self.class();
        let inherited = class.lookup(name);
        let overrides =
            |attribute: &Self| attribute.class().slots().has(Slot::Get) && attribute.class().is_data_descriptor();
        if !inherited.as_ref().is_some_and(overrides)
            && let Some(own) = self.own_attribute(name)
        {
            return Ok(Some(own));
        }
        inherited.map(|attribute| attribute.bind(Some(self), class)).transpose()
    }

    /// `object.__getattribute__`.
    pub fn generic_get_attr(&self, name: &Ref<Str>) -> PyResult<Self> {
        self.generic_find_attr(name)?.ok_or_else(|| self.no_attribute(name))
    }

    /// `module.__getattribute__`, with `None` where the attribute is missing.
    pub fn find_module_attr(&self, name: &Ref<Str>) -> PyResult<Option<Self>> {
        match self.generic_find_attr(name).transpose().map_or(Ok(None), unless_attribute_error)? {
            None => self.own_attribute(name!("__getattr__")).map(|fallback| fallback.call1(name.as_obj())).transpose(),
            found => Ok(found),
        }
    }

    /// `getattr(self, name)`.
    pub fn get_attr(&self, name: &Ref<Str>) -> PyResult<Self> {
        let slots = self.class().slots();
        let result = match slots.get_attr() {
            None => slots.get_attribute().map_or_else(|| self.generic_get_attr(name), |get| get(self, name.as_obj())),
            Some(fallback) => {
                self.find_attr_without_fallback(name).transpose().unwrap_or_else(|| fallback(self, name.as_obj()))
            }
        };
        result.map_err(|error| self.blame(error, name))
    }

    fn find_attr_without_fallback(&self, name: &Ref<Str>) -> PyResult<Option<Self>> {
        let (class, metaclass) = (self.class(), Type::class());
        let found = match (class.slots().get_attribute(), self.cast::<Type>()) {
            (_, Some(this)) if class.slots().same(metaclass.slots(), Slot::GetAttribute) => this.find_class_attr(name),
            _ if class.is_exactly::<Module>() => self.find_module_attr(name),
            (Some(get), _) if !class.has_generic_getter() => get(self, name.as_obj()).map(Some),
            _ => self.generic_find_attr(name),
        };
        found.transpose().map_or(Ok(None), unless_attribute_error)
    }

    /// `getattr(self, name, None)`, which usually makes no exception.
    pub fn find_attr(&self, name: &Ref<Str>) -> PyResult<Option<Self>> {
        match (self.find_attr_without_fallback(name)?, self.class().slots().get_attr()) {
            (None, Some(fallback)) => unless_attribute_error(fallback(self, name.as_obj())),
            (found, _) => Ok(found),
        }
    }

    pub fn has_attr(&self, name: &Ref<Str>) -> PyResult<bool> {
        Ok(self.find_attr(name)?.is_some())
    }

    /// `setattr(self, name, value)`.
    pub fn set_attr(&self, name: &Ref<Str>, value: &Self) -> PyResult<()> {
        match self.class().slots().set_attr().filter(|_| !self.class().has_generic_setter()) {
            Some(set) => set(self, name.as_obj(), value).map(drop),
            None => self.generic_set_attr(name, Some(value)),
        }
    }

    /// `delattr(self, name)`.
    pub fn del_attr(&self, name: &Ref<Str>) -> PyResult<()> {
        self.class()
            .slots()
            .del_attr()
            .map_or_else(|| self.generic_set_attr(name, None), |delete| delete(self, name.as_obj()).map(drop))
    }

    /// Refuses `object.__setattr__` on a class, whose caches it would bypass.
    pub(crate) fn check_generic_setter(&self, method: &str) -> PyResult<()> {
        if self.is_a::<Type>() {
            Err(type_error!("can't apply this {method} to {} object", self.class().name()))
        } else {
            Ok(())
        }
    }

    /// Assigns through a data descriptor of the class, if there is one.
    pub fn set_through_descriptor(&self, name: &Ref<Str>, value: Option<&Self>) -> Option<PyResult<()>> {
        let descriptor = self.class().lookup(name).filter(|attribute| attribute.class().is_data_descriptor())?;
        let slots = descriptor.class().slots();
        let result = match value {
            Some(value) => slots
                .set_()
                .ok_or_else(|| exc::AttributeError.with("__set__"))
                .and_then(|set| set(&descriptor, self, value)),
            None => slots
                .delete()
                .ok_or_else(|| exc::AttributeError.with("__delete__"))
                .and_then(|delete| delete(&descriptor, self)),
        };
        Some(result.map(drop))
    }

    /// `object.__setattr__`, or `object.__delattr__` when there is no value.
    pub fn generic_set_attr(&self, name: &Ref<Str>, value: Option<&Self>) -> PyResult<()> {
        if let Some(result) = self.set_through_descriptor(name, value) {
            return result;
        }
        let class = self.class();
        let message = match (Attributes::of_object(self), value) {
            (Some(attributes), Some(value)) => return attributes.set(name, value.clone()),
            (Some(attributes), None) => {
                return attributes.remove(name)?.map(drop).ok_or_else(|| self.no_attribute(name));
            }
            _ if let Some(dict) = self.ensure_c_dict() => {
                return match value {
                    Some(value) => dict.set(name.to_obj(), value.clone()),
                    None => dict.remove(name.as_obj())?.map(drop).ok_or_else(|| self.no_attribute(name)),
                };
            }
            _ if class.lookup(name).is_some() => format!("attribute '{name}' is read-only"),
            _ if class.has_generic_setter() => {
                format!("has no attribute '{name}' and no __dict__ for setting new attributes")
            }
            _ => format!("has no attribute '{name}'"),
        };
        Err(self.blame(error!(AttributeError, "'{}' object {message}", class.name()), name))
    }

    /// `isinstance(self, classes)`.
    #[inline]
    pub fn is_instance(&self, classes: &Self) -> PyResult<bool> {
        if self.class().as_obj().is(classes) {
            return Ok(true);
        }
        if classes.is_a::<Type>() && classes.class().check_instance_hook() {
            return self.inherits_from(classes);
        }
        classes.ask_classes(self, name!("__instancecheck__"), Self::is_instance, Self::inherits_from)
    }

    /// `issubclass(self, classes)`.
    pub fn is_subclass_of(&self, classes: &Self) -> PyResult<bool> {
        if classes.exact::<Type>().is_some() {
            return self.derives_from(classes);
        }
        classes.ask_classes(self, name!("__subclasscheck__"), Self::is_subclass_of, Self::derives_from)
    }

    fn ask_classes(&self, subject: &Self, hook: &Ref<Str>, each: Test, plain: Test) -> PyResult<bool> {
        thread().check_stack()?;
        if let Some(classes) = self.cast::<Tuple>() {
            return classes
                .iter()
                .map(|class| each(subject, class))
                .find(|answer| !matches!(answer, Ok(false)))
                .unwrap_or(Ok(false));
        }
        self.call_special(hook, std::slice::from_ref(subject))?
            .map_or_else(|| plain(subject, self), |answer| answer.is_true())
    }

    /// `type.__instancecheck__`.
    pub fn inherits_from(&self, class: &Self) -> PyResult<bool> {
        let own = self.class();
        match class.cast::<Type>() {
            Some(class) if own.is_subclass(class) => return Ok(true),
            Some(_) if own.check_honesty() => return Ok(false),
            Some(_) => {}
            None => drop(
                class
                    .claimed_bases()?
                    .ok_or_else(|| type_error!("isinstance() arg 2 must be a type, a tuple of types, or a union"))?,
            ),
        }
        match self.find_attr(name!("__class__"))? {
            Some(claimed) if !class.is_a::<Type>() => claimed.claims_base(class),
            Some(claimed) if claimed.is_a::<Type>() && !claimed.is(own.as_obj()) => claimed.derives_from(class),
            _ => Ok(false),
        }
    }

    /// `type.__subclasscheck__`.
    pub fn derives_from(&self, class: &Self) -> PyResult<bool> {
        if let Some((this, class)) = self.cast::<Type>().zip(class.cast::<Type>()) {
            return Ok(this.is_subclass(class));
        }
        self.claimed_bases()?.ok_or_else(|| type_error!("issubclass() arg 1 must be a class"))?;
        class
            .claimed_bases()?
            .ok_or_else(|| type_error!("issubclass() arg 2 must be a class, a tuple of classes, or a union"))?;
        self.claims_base(class)
    }

    fn claimed_bases(&self) -> PyResult<Option<Ref<Tuple>>> {
        Ok(self.find_attr(name!("__bases__"))?.and_then(|bases| bases.downcast().ok()))
    }

    fn claims_base(&self, class: &Self) -> PyResult<bool> {
        thread().check_stack()?;
        if self.is(class) {
            return Ok(true);
        }
        let bases = self.claimed_bases()?.unwrap_or_else(Tuple::empty);
        bases
            .iter()
            .map(|base| base.claims_base(class))
            .find(|answer| !matches!(answer, Ok(false)))
            .unwrap_or(Ok(false))
    }
}

type Test = fn(&Obj, &Obj) -> PyResult<bool>;

impl Type {
    /// `type.__getattribute__`, with `None` where the attribute is missing.
    pub fn find_class_attr(&self, name: &Ref<Str>) -> PyResult<Option<Obj>> {
        let metaclass = self.as_obj().class();
        let of_metaclass = metaclass.lookup(name);
        if !of_metaclass
            .as_ref()
            .is_some_and(|attribute| attribute.class().slots().has(Slot::Get) && attribute.class().is_data_descriptor())
            && let Some(own) = self.lookup(name)
        {
            return own.bind(None, self).map(Some);
        }
        of_metaclass.map(|attribute| attribute.bind(Some(self.as_obj()), metaclass)).transpose()
    }
}
