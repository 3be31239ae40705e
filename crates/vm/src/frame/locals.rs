//! A frame's variables by name: `locals()` and the write-through `f_locals`.

use krait_bytecode::local_kind;
use krait_object::memory::cell::NoPython;
use krait_object::prelude::*;
use krait_object::protocol::ReprGuard;

use super::{Frame, FrameObject};
use crate::CellObject;

impl Frame {
    fn kind(&self, index: usize) -> u8 {
        self.code().view().localsplus_kinds().get(index).copied().unwrap_or(0)
    }

    fn cell(&self, index: usize) -> Option<Ref<CellObject>> {
        self.local(index)?.downcast().ok().filter(|_| self.kind(index) & (local_kind::CELL | local_kind::FREE) != 0)
    }

    /// A variable's value, from inside its cell if it has one.
    pub(super) fn variable(&self, index: usize) -> Option<Obj> {
        self.cell(index).map_or_else(|| self.local(index), |cell| cell.contents.get())
    }

    /// The namespace of a module or class body, unless an inlined comprehension has variables bound.
    pub(super) fn plain_namespace(&self) -> Option<Obj> {
        let hidden = |index| self.kind(index) & local_kind::HIDDEN != 0 && self.variable(index).is_some();
        self.namespace()
            .filter(|_| !self.code().has(krait_bytecode::flags::OPTIMIZED) && !(0..self.body().locals).any(hidden))
    }
}

impl FrameObject {
    /// Compiled code writes a running frame out only for calls that may run Python code.
    pub(super) fn check_readable() -> PyResult<()> {
        if NoPython::in_force() { Err(error!(SystemError, "a frame cannot be read here")) } else { Ok(()) }
    }

    fn variables(&self) -> PyResult<Ref<Dict>> {
        Self::check_readable()?;
        let (variables, code) = (Dict::new(), self.code());
        for (index, name) in code.local_names().iter().enumerate() {
            self.frame().variable(index).map(|value| variables.set_default(name, value)).transpose()?;
        }
        self.extra_locals().map(|extra| variables.update_from(&extra)).transpose()?;
        Ok(variables)
    }

    pub(super) fn locals_snapshot(&self) -> PyResult<Obj> {
        if let Some(namespace) = self.frame().plain_namespace() {
            return Ok(namespace);
        }
        let Some(namespace) = self.frame().namespace() else { return Ok(self.variables()?.into()) };
        let merged = Dict::new();
        merged.update_from_mapping(&namespace)?;
        merged.update_from(&*self.variables()?)?;
        Ok(merged.into())
    }
}

/// A mapping that reads and writes a frame's variables.
#[py_class("FrameLocalsProxy", mapping)]
pub struct FrameLocals {
    frame: Ref<FrameObject>,
}

impl FrameLocals {
    pub(super) fn new(frame: Ref<FrameObject>) -> Ref<Self> {
        Ref::new(Self { frame })
    }

    /// The first variable with this name that `wanted` accepts.
    fn index_of(&self, key: &Obj, wanted: impl Fn(&Frame, usize) -> bool) -> PyResult<Option<usize>> {
        FrameObject::check_readable()?;
        let (hash, code) = (key.hash()?, self.frame.code());
        for (index, name) in code.local_names().iter().enumerate() {
            if (name.is(key) || (name.hash()? == hash && name.equals(key)?)) && wanted(self.frame.frame(), index) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn writable(&self, key: &Obj) -> PyResult<Option<usize>> {
        self.index_of(key, |frame, index| frame.kind(index) & local_kind::HIDDEN == 0)
    }

    fn find(&self, key: &Obj) -> PyResult<Option<Obj>> {
        match self.index_of(key, |frame, index| frame.variable(index).is_some())? {
            Some(index) => Ok(self.frame.frame().variable(index)),
            None => self.frame.extra_locals().map_or(Ok(None), |extra| extra.get(key)),
        }
    }

    fn remove(&self, key: &Obj) -> PyResult<Option<Obj>> {
        match self.writable(key)? {
            Some(_) => Err(value_error!("cannot remove local variables from FrameLocalsProxy")),
            None => self.frame.extra_locals().map_or(Ok(None), |extra| extra.remove(key)),
        }
    }

    /// The entries of a dict or of another proxy.
    fn entries_of(other: &Obj) -> PyResult<Option<Ref<Dict>>> {
        other
            .cast::<Self>()
            .map(|other| other.copy())
            .or_else(|| other.cast::<Dict>().map(|dict| dict.copy()))
            .transpose()
    }

    fn merged(left: &Obj, right: &Obj) -> PyResult<Obj> {
        let Some((left, right)) = Self::entries_of(left)?.zip(Self::entries_of(right)?) else {
            return Ok(not_implemented());
        };
        left.update_from(&right).map(|()| left.into())
    }
}

#[py_methods]
impl FrameLocals {
    fn __new__(_class: &Type, frame: Ref<FrameObject>) -> Ref<Self> {
        Self::new(frame)
    }

    fn __getitem__(&self, key: &Obj) -> PyResult<Obj> {
        self.find(key)?.map_or_else(|| Err(error!(KeyError, "local variable '{}' is not defined", key.repr()?)), Ok)
    }

    fn __setitem__(&self, key: &Obj, value: Obj) -> PyResult<()> {
        let rare = self.frame.rare();
        match self.writable(key)?.map(|index| (index, self.frame.frame().cell(index))) {
            Some((_, Some(cell))) => cell.contents.set(Some(value)),
            Some((index, None)) => {
                // SAFETY: the index is that of a local, whose reference passes to the list.
                let old = unsafe { Obj::from_word(self.frame.frame().register(index).replace(value.into_word())) };
                crate::tiering::disturb();
                rare.replaced.borrow_mut().extend(old.word().is_pointer().then_some(old));
            }
            None => {
                let extra = rare.extra_locals.get().unwrap_or_else(Dict::new);
                rare.extra_locals.set(Some(extra.clone()));
                extra.set(key.clone(), value)?;
            }
        }
        Ok(())
    }

    fn __delitem__(&self, key: &Obj) -> PyResult<()> {
        self.pop(key, None).map(drop)
    }

    fn __contains__(&self, key: &Obj) -> PyResult<bool> {
        Ok(self.find(key)?.is_some())
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.copy()?.len())
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.keys()?.into_obj().get_iter()
    }

    fn __reversed__(&self) -> PyResult<Vec<Obj>> {
        Ok(self.keys()?.into_iter().rev().collect())
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Ref<Str>> {
        let Some(_guard) = ReprGuard::enter(this.frame.as_obj()) else { return Ok(Str::new("{...}")) };
        this.copy()?.as_obj().repr()
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<Self>() {
            Some(other) if op.is_equality() => {
                Ok(Obj::bool(self.frame.as_obj().is(other.frame.as_obj()) == (op == CompareOp::Eq)))
            }
            _ if other.is_a::<Dict>() => self.copy()?.as_obj().rich_compare(other, op),
            _ => Ok(not_implemented()),
        }
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::merged(this, other)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::merged(other, this)
    }

    fn __ior__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        let Some(entries) = Self::entries_of(other)? else { return Ok(not_implemented()) };
        entries.entries().try_for_each(|(key, value)| this.__setitem__(&key, value))?;
        Ok(this.to_obj())
    }

    fn update(this: &Ref<Self>, other: &Obj) -> PyResult<()> {
        let refused = Self::__ior__(this, other)?.is_not_implemented();
        if refused { Err(type_error!("update() argument must be dict or another FrameLocalsProxy")) } else { Ok(()) }
    }

    fn copy(&self) -> PyResult<Ref<Dict>> {
        self.frame.variables()
    }

    fn keys(&self) -> PyResult<Vec<Obj>> {
        Ok(self.copy()?.entries().map(|(key, _)| key).collect())
    }

    fn values(&self) -> PyResult<Vec<Obj>> {
        Ok(self.copy()?.entries().map(|(_, value)| value).collect())
    }

    fn items(&self) -> PyResult<Vec<(Obj, Obj)>> {
        Ok(self.copy()?.entries().collect())
    }

    fn get(&self, key: &Obj, default: Option<Obj>) -> PyResult<Option<Obj>> {
        Ok(self.find(key)?.or(default))
    }

    fn pop(&self, key: &Obj, default: Option<Obj>) -> PyResult<Obj> {
        self.remove(key)?.or(default).ok_or_else(|| exc::KeyError.with(key))
    }

    fn setdefault(&self, key: &Obj, #[arg(default = none())] default: Obj) -> PyResult<Obj> {
        self.find(key)?.map_or_else(|| self.__setitem__(key, default.clone()).map(|()| default), Ok)
    }
}
