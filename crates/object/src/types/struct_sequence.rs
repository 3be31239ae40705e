//! Struct sequences: tuples whose items have names, with further fields that only a name reaches.
//!
//! Invariant: an instance is a tuple with room for all the fields, whose length counts the visible
//! ones. Only [`Shape::instantiate`] makes one, and such classes cannot be subclassed.

use crate::memory::alloc::start_instance;
use crate::memory::release::free_native;
use crate::memory::trace::Visitor;
use crate::prelude::*;
use crate::value::Header;

/// Declares a struct sequence class, whose `new([..])` takes a value for every field, in order.
///
/// ```text
/// struct_sequence! {
///     /// The doc.
///     pub Time = "time.struct_time" { tm_year, tm_mon; tm_zone }
/// }
/// ```
/// Fields after the semicolon are hidden from the tuple. Options follow the braces: `sealed: true`
/// keeps Python code from making instances, and `unnamed: N` adds items that have no name after
/// the visible ones, which are also the defaults of the first hidden fields.
#[macro_export]
macro_rules! struct_sequence {
    ($(#[doc = $doc:tt])* $visibility:vis $class:ident = $name:tt { $($field:ident),* $(; $($hidden:ident),*)? }
        $(, $option:ident: $value:expr)*) => {
        $(#[doc = $doc])*
        #[$crate::py_class($name, base = Tuple, dealloc = $crate::types::struct_sequence::free::<$class>)]
        $visibility struct $class(Tuple, $crate::types::struct_sequence::Hidden<{ $class::SHAPE.hidden() }>);

        impl $crate::types::struct_sequence::StructSequence for $class {
            const FIELD_COUNT: usize = Self::SHAPE.total();
        }

        impl $class {
            #[allow(clippy::needless_update)]
            const SHAPE: $crate::types::struct_sequence::Shape = $crate::types::struct_sequence::Shape {
                names: &[$(stringify!($field),)* $($(stringify!($hidden),)*)?],
                named_visible: [$(stringify!($field)),*].len(),
                $($option: $value,)*
                ..$crate::types::struct_sequence::Shape::PLAIN
            };

            #[allow(clippy::new_ret_no_self)]
            pub fn new(values: [Obj; Self::SHAPE.total()]) -> PyResult<Obj> {
                Self::SHAPE.instantiate::<Self>(&values)
            }
        }

        #[$crate::py_methods]
        impl $class {
            fn __new__(_: &Type, #[arg(named)] sequence: Option<&Obj>, dict: Option<&Obj>) -> PyResult<Obj> {
                Self::SHAPE.instantiate::<Self>(&Self::SHAPE.gather(Self::class(), sequence, dict)?)
            }

            fn __repr__(this: &Ref<Self>) -> PyResult<String> {
                Self::SHAPE.repr(Self::class(), &this.0)
            }

            fn __reduce__(this: &Ref<Self>) -> PyResult<Obj> {
                Self::SHAPE.reduce(Self::class(), this.1.fields(&this.0))
            }

            /// A copy in which the named fields have other values.
            fn __replace__(this: &Ref<Self>, changes: Keywords<'_>) -> PyResult<Obj> {
                Self::SHAPE.instantiate::<Self>(&Self::SHAPE.replace(Self::class(), this.1.fields(&this.0), changes)?)
            }

            #[py(constant)]
            fn __match_args__() -> Ref<Tuple> {
                Tuple::from_fn(Self::SHAPE.named_visible, |at| Self::SHAPE.names[at].into_obj())
            }

            #[py(constant)]
            fn n_fields() -> usize {
                Self::SHAPE.total()
            }

            #[py(constant)]
            fn n_sequence_fields() -> usize {
                Self::SHAPE.visible()
            }

            #[py(constant)]
            fn n_unnamed_fields() -> usize {
                Self::SHAPE.unnamed
            }

            $(
                #[py(member)]
                fn $field(&self) -> Obj {
                    self.0[const { Self::SHAPE.position(stringify!($field)) }].clone()
                }
            )*

            $($(
                #[py(member)]
                fn $hidden(&self) -> Obj {
                    self.1.fields(&self.0)[const { Self::SHAPE.position(stringify!($hidden)) }].clone()
                }
            )*)?
        }
    };
}

/// Implemented by [`struct_sequence!`], and by nothing else.
#[doc(hidden)]
pub trait StructSequence: Payload {
    const FIELD_COUNT: usize;
}

/// Stands for `COUNT` hidden fields. It takes no room, and lies where the tuple's items begin.
pub struct Hidden<const COUNT: usize>(());

impl<const COUNT: usize> Hidden<COUNT> {
    /// All the fields, given the tuple that this follows.
    pub fn fields<'a>(&self, tuple: &'a Tuple) -> &'a [Obj] {
        assert!(std::ptr::addr_eq(self, tuple.as_ptr()));
        // SAFETY: by the invariant, the hidden fields follow the items.
        unsafe { std::slice::from_raw_parts(tuple.as_ptr(), tuple.len() + COUNT) }
    }
}

// SAFETY: an instance owns its hidden fields, and its tuple visits only the others.
unsafe impl<const COUNT: usize> Trace for Hidden<COUNT> {
    fn trace(&self, visit: &mut Visitor<'_>) {
        // SAFETY: this marker exists only directly after a tuple.
        let tuple = unsafe { &*std::ptr::from_ref(self).cast::<Tuple>().sub(1) };
        self.fields(tuple)[tuple.len()..].iter().for_each(|field| field.trace(visit));
    }
}

/// # Safety
/// The object must be a dying instance of `T`.
pub unsafe extern "C" fn free<T: StructSequence>(object: *mut Header) {
    // SAFETY: a tuple starts with its length; with the whole count, it releases every field and its whole block.
    unsafe {
        object.add(1).cast::<usize>().write(T::FIELD_COUNT);
        free_native::<T>(object);
    }
}

/// The fields of one class.
pub struct Shape {
    /// The visible fields that have names, and then the hidden ones.
    pub names: &'static [&'static str],
    pub named_visible: usize,
    pub unnamed: usize,
    pub sealed: bool,
}

impl Shape {
    pub const PLAIN: Self = Self { names: &[], named_visible: 0, unnamed: 0, sealed: false };

    pub const fn visible(&self) -> usize {
        self.named_visible + self.unnamed
    }

    pub const fn total(&self) -> usize {
        self.names.len() + self.unnamed
    }

    pub const fn hidden(&self) -> usize {
        self.total() - self.visible()
    }

    pub const fn position(&self, name: &str) -> usize {
        let mut at = 0;
        while !self.names[at].as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            at += 1;
        }
        if at < self.named_visible { at } else { at + self.unnamed }
    }

    pub fn instantiate<T: StructSequence>(&self, fields: &[Obj]) -> PyResult<Obj> {
        assert!(fields.len() == T::FIELD_COUNT && self.total() == T::FIELD_COUNT);
        // SAFETY: the instance has room for all the fields, which are written before any poll.
        unsafe {
            let object = start_instance(T::class(), size_of_val(fields))?;
            Tuple::fill(object, fields.len(), |at| fields[at].clone().into_word());
            object.add(1).cast::<usize>().write(self.visible());
            Ok(Obj::from_pointer(object))
        }
    }

    /// The fields that the constructor's arguments give.
    pub fn gather(&self, class: &Type, sequence: Option<&Obj>, dict: Option<&Obj>) -> PyResult<Vec<Obj>> {
        let name = class.name();
        if self.sealed {
            return Err(type_error!("cannot create '{name}' instances"));
        }
        let sequence =
            sequence.ok_or_else(|| type_error!("structseq() missing required argument 'sequence' (pos 1)"))?;
        let mut fields = if sequence.is_iterable() {
            sequence.to_vec()?
        } else {
            Err(type_error!("constructor requires a sequence"))?
        };
        let refuse = || type_error!("{name}() takes a dict as second arg, if any");
        let dict = dict.map(|dict| dict.cast::<Dict>().ok_or_else(refuse)).transpose()?;
        let (given, nearest) = (fields.len(), fields.len().clamp(self.visible(), self.total()));
        if given != nearest {
            let bound = if self.hidden() == 0 {
                "a"
            } else if given < nearest {
                "an at least"
            } else {
                "an at most"
            };
            return Err(type_error!("{name}() takes {bound} {nearest}-sequence ({given}-sequence given)"));
        }
        let named: Vec<_> = self.names[given - self.unnamed..].iter().map(|name| dict?.get_str(name)).collect();
        if dict.is_some_and(|dict| dict.len() > named.iter().flatten().count()) {
            return Err(type_error!("{name}() got duplicate or unexpected field name(s)"));
        }
        fields.extend(named.into_iter().map(Option::unwrap_or_default));
        for at in self.visible()..self.visible() + self.unnamed {
            if fields[at].is_none() {
                fields[at] = fields[at - self.unnamed].clone();
            }
        }
        Ok(fields)
    }

    pub fn repr(&self, class: &Type, items: &[Obj]) -> PyResult<String> {
        let parts = self.names.iter().zip(items).map(|(name, item)| Ok(format!("{name}={}", item.repr()?)));
        Ok(format!("{}({})", class.name(), parts.collect::<PyResult<Vec<_>>>()?.join(", ")))
    }

    pub fn reduce(&self, class: &Type, fields: &[Obj]) -> PyResult<Obj> {
        let ((visible, hidden), dict) = (fields.split_at(self.visible()), Dict::new());
        self.names[self.named_visible..].iter().zip(hidden).try_for_each(|(name, value)| dict.set_str(name, value))?;
        Ok((class, (Tuple::from_slice(visible), dict)).into_obj())
    }

    pub fn replace(&self, class: &Type, fields: &[Obj], changes: Keywords<'_>) -> PyResult<Vec<Obj>> {
        if self.unnamed > 0 {
            return Err(type_error!(
                "__replace__() is not supported for {} because it has unnamed field(s)",
                class.name()
            ));
        }
        let (mut fields, mut unknown) = (fields.to_vec(), Vec::new());
        for (name, value) in changes.iter() {
            match self.names.iter().position(|known| name.eq_str(known)) {
                Some(at) => fields[at] = value.clone(),
                None => unknown.push(name),
            }
        }
        if unknown.is_empty() {
            Ok(fields)
        } else {
            Err(type_error!("got unexpected field name(s): {}", unknown.into_obj().repr()?))
        }
    }
}
