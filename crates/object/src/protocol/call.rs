//! Calls.

use std::mem::MaybeUninit;

use crate::class::flags;
use crate::prelude::*;
use crate::types::MethodDescriptor;
use crate::value::Word;

fn borrowed(words: &[Word]) -> &[Obj] {
    // SAFETY: callers pass the words of values that they have borrowed for at least as long.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}

/// Calls with one more positional argument before the others.
#[inline]
pub fn call_with_first(callable: &Obj, first: &Obj, args: Args<'_>) -> PyResult<Obj> {
    if let Some(method) = callable.exact::<MethodDescriptor>() {
        return method.call_on(first, args);
    }
    let (values, mut few) = (args.all(), [MaybeUninit::<Word>::uninit(); 8]);
    let words = std::iter::once(first).chain(values).map(Obj::word);
    if values.len() >= few.len() {
        let mut many = Vec::new();
        many.try_reserve_exact(values.len() + 1)?;
        many.extend(words);
        return callable.call_args(Args::new(borrowed(&many), args.names()));
    }
    few.iter_mut().zip(words).for_each(|(place, word)| _ = place.write(word));
    // SAFETY: this many words were just written.
    let words = unsafe { std::slice::from_raw_parts(few.as_ptr().cast(), values.len() + 1) };
    callable.call_args(Args::new(borrowed(words), args.names()))
}

/// Binds a class attribute to an instance and calls it, with no bound method if none is needed.
#[inline]
pub fn call_descriptor(attribute: &Obj, instance: &Obj, args: Args<'_>) -> PyResult<Obj> {
    if attribute.class().has(flags::METHOD_DESCRIPTOR) {
        return call_with_first(attribute, instance, args);
    }
    thread().check_stack()?;
    attribute.bind(Some(instance), instance.class())?.call_args(args)
}

impl Obj {
    pub fn is_callable(&self) -> bool {
        self.class().slots().call().is_some()
    }

    #[inline]
    pub fn call_args(&self, args: Args<'_>) -> PyResult<Self> {
        #[cold]
        fn not_callable(object: &Obj) -> Exc {
            type_error!("'{}' object is not callable", object.class().name())
        }
        self.class().slots().call().ok_or_else(|| not_callable(self))?(self, args)
    }

    #[inline]
    pub fn call(&self, values: &[Self]) -> PyResult<Self> {
        self.call_args(Args::positional(values))
    }

    #[inline]
    pub fn call1(&self, value: &Self) -> PyResult<Self> {
        self.call_args(Args::one(value))
    }

    #[inline]
    pub fn call2(&self, first: &Self, second: &Self) -> PyResult<Self> {
        self.call(borrowed(&[first.word(), second.word()]))
    }

    /// `self(*values, **keywords)`.
    pub fn call_with_dict(&self, values: &[Self], keywords: Option<&Dict>) -> PyResult<Self> {
        Args::with_dict(values, keywords, |args| self.call_args(args))
    }

    /// `self(*values, name=value, ...)`.
    pub fn call_with_keywords(&self, values: &[Self], keywords: &[(&str, Self)]) -> PyResult<Self> {
        let names = Tuple::from_fn(keywords.len(), |index| Str::intern(keywords[index].0).into());
        let all: Vec<_> = values.iter().chain(keywords.iter().map(|(_, value)| value)).cloned().collect();
        self.call_args(Args::new(&all, Some(&names)))
    }

    /// `self.name(*values)`.
    pub fn call_method(&self, name: &Ref<Str>, values: &[Self]) -> PyResult<Self> {
        match self.unbound_method(name) {
            Some(method) => call_with_first(&method, self, Args::positional(values)),
            None => self.get_attr(name)?.call(values),
        }
    }

    /// Calls a special method, which is looked up on the class alone, if there is one.
    pub fn call_special(&self, name: &Ref<Str>, values: &[Self]) -> PyResult<Option<Self>> {
        self.class().lookup(name).map(|method| call_descriptor(&method, self, Args::positional(values))).transpose()
    }
}
