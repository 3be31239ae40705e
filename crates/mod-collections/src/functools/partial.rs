//! `functools.partial` and its `Placeholder`.
//!
//! Invariant: the stored arguments never end in a placeholder.

use std::cell::OnceCell;

use krait_builtins_containers::sequence::guarded_repr;
use krait_object::prelude::*;
use krait_object::protocol::call::call_with_first;

use super::{bind_as_method, check_callable};
use crate::call_repr;

/// The class of Placeholder, which keeps a position of a partial open for the call to fill.
#[py_class("functools._PlaceholderType")]
pub struct Placeholder(());

#[derive(Default)]
struct ThePlaceholder(OnceCell<Ref<Placeholder>>);

impl Placeholder {
    pub fn instance() -> Ref<Self> {
        interpreter().state::<ThePlaceholder>().0.get_or_init(|| Ref::new(Self(()))).clone()
    }
}

#[py_methods]
impl Placeholder {
    fn __new__(_: &Type, args: Args<'_>) -> PyResult<Ref<Self>> {
        if args.all().is_empty() {
            Ok(Self::instance())
        } else {
            Err(type_error!("PlaceholderType takes no arguments"))
        }
    }

    fn __repr__(&self) -> &'static str {
        "Placeholder"
    }

    fn __reduce__(&self) -> &'static str {
        "Placeholder"
    }
}

fn is_placeholder(value: &Obj) -> bool {
    value.exact::<Placeholder>().is_some()
}

fn check_trailing(values: &[Obj]) -> PyResult<()> {
    if values.last().is_some_and(is_placeholder) {
        Err(type_error!("trailing Placeholders are not allowed"))
    } else {
        Ok(())
    }
}

/// The stored values with their placeholders filled from `given` while it lasts, and then the rest of `given`.
fn fill(stored: &[Obj], given: &[Obj]) -> Vec<Obj> {
    let (mut values, mut given) = (Vec::with_capacity(stored.len() + given.len()), given.iter());
    values.extend(
        stored.iter().map(|value| if is_placeholder(value) { given.next().unwrap_or(value) } else { value }.clone()),
    );
    values.extend(given.cloned());
    values
}

#[derive(Clone, Trace)]
struct Application {
    function: Obj,
    values: Ref<Tuple>,
    keywords: Ref<Dict>,
}

/// A callable that calls a function with some of its arguments already given.
#[py_class("functools.partial", subclassable, dict, weakref)]
pub struct Partial {
    /// Absent only once the collector has cleared it.
    application: Field<Option<Application>>,
}

impl Partial {
    #[inline(always)]
    fn parts(&self) -> Application {
        self.application.get().unwrap_or_else(|| Application {
            function: none(),
            values: Tuple::empty(),
            keywords: Dict::new(),
        })
    }
}

/// The instance's attributes, if it has any.
fn attributes(partial: &Obj) -> Option<Ref<Dict>> {
    partial.instance_dict().filter(|dict| !dict.is_empty())
}

#[py_methods]
impl Partial {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<Self>> {
        let (function, args) =
            args.split_first().ok_or_else(|| type_error!("type 'partial' takes at least one argument"))?;
        check_callable(function)?;
        check_trailing(args.values())?;
        if args.keywords().iter().any(|(_, value)| is_placeholder(value)) {
            return Err(type_error!("Placeholder cannot be passed as a keyword argument"));
        }
        let calls_plainly = function.class().slots().same(Self::class().slots(), krait_object::class::Slot::Call);
        let (function, values, keywords) =
            match function.cast::<Self>().filter(|_| calls_plainly && attributes(function).is_none()) {
                Some(inner) => {
                    let Application { function, values, keywords } = inner.parts();
                    (function, Tuple::from_vec(fill(&values, args.values())), keywords.copy()?)
                }
                None => (function.clone(), Tuple::from_slice(args.values()), Dict::new()),
            };
        args.keywords().iter().try_for_each(|(name, value)| keywords.set(name.to_obj(), value.clone()))?;
        Ref::new_of(class, Self { application: Field::new(Some(Application { function, values, keywords })) })
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        thread().check_stack()?;
        let Application { function, values, keywords } = self.parts();
        let (open, given) = (values.iter().filter(|value| is_placeholder(value)).count(), args.values().len());
        if given < open {
            return Err(type_error!(
                "missing positional arguments in 'partial' call; expected at least {open}, got {given}"
            ));
        }
        if keywords.is_empty() {
            return match values.as_slice() {
                [] => function.call_args(args),
                [first] if let ([second], None) = (args.all(), args.names()) => function.call2(first, second),
                [only] => call_with_first(&function, only, args),
                _ => function.call_args(Args::new(&fill(&values, args.all()), args.names())),
            };
        }
        let keywords = if args.names().is_some() { keywords.copy()? } else { keywords };
        args.keywords().iter().try_for_each(|(name, value)| keywords.set(name.to_obj(), value.clone()))?;
        function.call_with_dict(&fill(&values, args.values()), Some(&keywords))
    }

    fn __get__(this: &Obj, instance: Option<&Obj>, _: Option<&Obj>) -> Obj {
        bind_as_method(this, instance)
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Obj> {
        let (class, Application { function, values, keywords }) = (this.as_obj().class(), this.parts());
        let name = format!("{}.{}", class.module().unwrap_or_default().str()?, class.qualname());
        guarded_repr(this.as_obj(), "...", || {
            call_repr(&name, &[&[function], values.as_slice()].concat(), Some(&keywords))
        })
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        let Application { function, values, keywords } = this.parts();
        (this.as_obj().class(), (&function,), (&function, values, keywords, attributes(this.as_obj()))).into_obj()
    }

    fn __setstate__(this: &Ref<Self>, state: &Obj) -> PyResult<()> {
        let invalid = || type_error!("invalid partial state");
        let Some([function, values, keywords, dict]) = state.cast::<Tuple>().map(|state| state.as_slice()) else {
            return Err(invalid());
        };
        let exact_dict = |dict: &Obj| match dict.exact::<Dict>() {
            Some(exact) => Ok(exact.clone()),
            None if dict.is_none() => Ok(Dict::new()),
            None => dict.cast::<Dict>().ok_or_else(invalid)?.copy(),
        };
        if !function.is_callable() || !values.is_a::<Tuple>() {
            return Err(invalid());
        }
        let (values, keywords, dict) = (values.to_tuple()?, exact_dict(keywords)?, exact_dict(dict)?);
        check_trailing(&values)?;
        this.application.set(Some(Application { function: function.clone(), values, keywords }));
        this.as_obj().generic_set_attr(name!("__dict__"), Some(dict.as_obj()))
    }

    /// A generic alias, such as partial[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// The function that is called.
    #[py(getter)]
    fn func(&self) -> Obj {
        self.parts().function
    }

    /// The positional arguments that come first.
    #[py(getter)]
    fn args(&self) -> Ref<Tuple> {
        self.parts().values
    }

    /// The keyword arguments that a call can add to or override.
    #[py(getter)]
    fn keywords(&self) -> Ref<Dict> {
        self.parts().keywords
    }
}
