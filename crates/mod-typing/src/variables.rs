//! Type parameters: `TypeVar`, `ParamSpec` and `TypeVarTuple`.
//!
//! Invariant: each is equal only to itself, and is pickled by name, so its `__module__` is that of its maker.

use krait_object::prelude::*;

use crate::lazy::Lazy;
use crate::union::checked_union;
use crate::{call_typing, calling_module, type_check};

#[derive(Clone, Copy)]
struct Variance {
    covariant: bool,
    contravariant: bool,
    inferred: bool,
}

impl Variance {
    const INFERRED: Self = Self { covariant: false, contravariant: false, inferred: true };

    fn new(covariant: bool, contravariant: bool, inferred: bool) -> PyResult<Self> {
        if covariant && contravariant {
            return Err(value_error!("Bivariant types are not supported."));
        }
        if inferred && (covariant || contravariant) {
            return Err(value_error!("Variance cannot be specified with infer_variance."));
        }
        Ok(Self { covariant, contravariant, inferred })
    }

    fn label(self, name: &Str) -> TextBuf {
        let signs = [(self.inferred, ""), (self.covariant, "+"), (self.contravariant, "-")];
        let mut text = TextBuf::from(signs.into_iter().find(|sign| sign.0).map_or("~", |sign| sign.1));
        text.push_text(name.text());
        text
    }
}

fn in_module(parameter: Obj, module: Obj) -> PyResult<Obj> {
    parameter.set_attr(name!("__module__"), &module).map(|()| parameter)
}

/// A parameter that the syntax declares belongs to no module of the program.
fn in_typing(parameter: Obj) -> PyResult<Obj> {
    in_module(parameter, name!("typing").to_obj())
}

pub(crate) fn default_of(parameter: &Obj) -> Option<&Lazy> {
    (parameter.cast::<TypeVar>().map(|found| &found.default))
        .or_else(|| parameter.cast::<ParamSpec>().map(|found| &found.default))
        .or_else(|| parameter.cast::<TypeVarTuple>().map(|found| &found.default))
}

/// `Unpack[value]`.
pub(crate) fn unpack(value: &Obj) -> PyResult<Obj> {
    interpreter().import_from("typing", name!("Unpack"))?.get_item(value)
}

/// The parameters with each `Ts` replaced by `*Ts`.
pub(crate) fn unpack_variadic(parameters: &Tuple) -> PyResult<Ref<Tuple>> {
    let unpacked =
        parameters.iter().map(|each| if each.is_a::<TypeVarTuple>() { unpack(each) } else { Ok(each.clone()) });
    unpacked.collect::<PyResult<_>>().map(Tuple::from_vec)
}

/// Defines a class's methods, adding those that all type parameters share and, given `variance`, those about it.
macro_rules! parameter_methods {
    ($class:ident, variance { $($own:tt)* }) => {
        parameter_methods!($class {
            $($own)*

            fn __repr__(&self) -> TextBuf {
                self.variance.label(&self.name)
            }

            fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
                checked_union(this, other)
            }

            fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
                checked_union(other, this)
            }

            #[py(getter)]
            fn __covariant__(&self) -> bool {
                self.variance.covariant
            }

            #[py(getter)]
            fn __contravariant__(&self) -> bool {
                self.variance.contravariant
            }

            #[py(getter)]
            fn __infer_variance__(&self) -> bool {
                self.variance.inferred
            }
        });
    };
    ($class:ident { $($own:tt)* }) => {
        #[py_methods]
        impl $class {
            $($own)*

            fn __reduce__(&self) -> Ref<Str> {
                self.name.clone()
            }

            fn __mro_entries__(this: &Obj, _bases: &Obj) -> PyResult<()> {
                Err(type_error!("Cannot subclass an instance of {}", this.class().short_name()))
            }

            /// Return whether the parameter has a default.
            fn has_default(&self) -> bool {
                !self.default.is_no_default()
            }

            #[py(getter)]
            fn __name__(&self) -> Ref<Str> {
                self.name.clone()
            }

            #[py(getter)]
            fn __default__(&self) -> PyResult<Obj> {
                self.default.get()
            }

            #[py(getter)]
            fn evaluate_default(&self) -> Obj {
                self.default.evaluator()
            }
        }
    };
}

/// A variable that stands for one type.
#[py_class("typing.TypeVar", dict, weakref)]
pub(crate) struct TypeVar {
    name: Ref<Str>,
    bound: Option<Lazy>,
    constraints: Option<Lazy>,
    default: Lazy,
    variance: Variance,
}

impl TypeVar {
    pub fn declared(name: Ref<Str>, bound: Option<Lazy>, constraints: Option<Lazy>) -> PyResult<Obj> {
        in_typing(
            Ref::new(Self { name, bound, constraints, default: Lazy::default(None), variance: Variance::INFERRED })
                .into(),
        )
    }
}

parameter_methods!(TypeVar, variance {
    #[allow(clippy::too_many_arguments)]
    fn __new__(
        _cls: &Type,
        #[arg(named)] name: Ref<Str>,
        constraints: &[Obj],
        #[arg(keyword, none)] bound: Option<Obj>,
        default: Option<Obj>,
        #[arg(default = false)] covariant: bool,
        #[arg(default = false)] contravariant: bool,
        #[arg(default = false)] infer_variance: bool,
    ) -> PyResult<Obj> {
        let variance = Variance::new(covariant, contravariant, infer_variance)?;
        let bound = bound.map(|bound| type_check(&bound, "Bound must be a type.")).transpose()?.map(Lazy::known);
        let constraints = match constraints.len() {
            0 => None,
            1 => return Err(type_error!("A single constraint is not allowed")),
            _ if bound.is_some() => return Err(type_error!("Constraints cannot be combined with bound=...")),
            _ => Some(Lazy::known(Tuple::from_slice(constraints).into())),
        };
        let variable = Self { name, bound, constraints, default: Lazy::default(default), variance };
        in_module(Ref::new(variable).into(), calling_module()?)
    }

    fn __typing_subst__(this: Obj, arg: Obj) -> PyResult<Obj> {
        call_typing(name!("_typevar_subst"), &[this, arg])
    }

    /// Return the arguments, with the default added if this variable's is the first one missing.
    fn __typing_prepare_subst__(this: &Ref<Self>, alias: &Obj, args: &Obj) -> PyResult<Obj> {
        let parameters = alias.get_attr(name!("__parameters__"))?;
        let position: usize = parameters.call_method(name!("index"), &[this.to_obj()])?.parse()?;
        match args.length()? {
            count if position < count => Ok(args.clone()),
            count if position == count && this.has_default() => {
                args.binary(BinaryOp::Add, Tuple::new([this.default.get()?]).as_obj())
            }
            count => {
                let (alias, expected) = (alias.str()?, position + 1);
                Err(type_error!("Too few arguments for {alias}; actual {count}, expected at least {expected}"))
            }
        }
    }

    #[py(getter)]
    fn __bound__(&self) -> PyResult<Option<Obj>> {
        self.bound.as_ref().map(Lazy::get).transpose()
    }

    #[py(getter)]
    fn __constraints__(&self) -> PyResult<Obj> {
        self.constraints.as_ref().map_or_else(|| Ok(Tuple::empty().into()), Lazy::get)
    }

    #[py(getter)]
    fn evaluate_bound(&self) -> Option<Obj> {
        self.bound.as_ref().map(Lazy::evaluator)
    }

    #[py(getter)]
    fn evaluate_constraints(&self) -> Option<Obj> {
        self.constraints.as_ref().map(Lazy::evaluator)
    }
});

/// A variable that stands for the parameters of a callable.
///
/// ```text
/// >>> Callable[ParamSpec('Inputs'), int]
/// typing.Callable[~Inputs, int]
/// ```
#[py_class("typing.ParamSpec", dict, weakref)]
pub(crate) struct ParamSpec {
    name: Ref<Str>,
    bound: Option<Obj>,
    default: Lazy,
    variance: Variance,
}

impl ParamSpec {
    pub fn declared(name: Ref<Str>) -> PyResult<Obj> {
        in_typing(
            Ref::new(Self { name, bound: None, default: Lazy::default(None), variance: Variance::INFERRED }).into(),
        )
    }
}

parameter_methods!(ParamSpec, variance {
    fn __new__(
        _cls: &Type,
        #[arg(named)] name: Ref<Str>,
        #[arg(keyword)] bound: Option<Obj>,
        default: Option<Obj>,
        #[arg(default = false)] covariant: bool,
        #[arg(default = false)] contravariant: bool,
        #[arg(default = false)] infer_variance: bool,
    ) -> PyResult<Obj> {
        let variance = Variance::new(covariant, contravariant, infer_variance)?;
        let variable = Self { name, bound, default: Lazy::default(default), variance };
        in_module(Ref::new(variable).into(), calling_module()?)
    }

    fn __typing_subst__(this: Obj, arg: Obj) -> PyResult<Obj> {
        call_typing(name!("_paramspec_subst"), &[this, arg])
    }

    fn __typing_prepare_subst__(this: Obj, alias: Obj, args: Obj) -> PyResult<Obj> {
        call_typing(name!("_paramspec_prepare_subst"), &[this, alias, args])
    }

    #[py(getter)]
    fn __bound__(&self) -> Option<Obj> {
        self.bound.clone()
    }

    /// The annotation for *args.
    #[py(getter)]
    fn args(origin: Obj) -> Ref<ParamSpecArgs> {
        Ref::new(ParamSpecArgs { origin })
    }

    /// The annotation for **kwargs.
    #[py(getter)]
    fn kwargs(origin: Obj) -> Ref<ParamSpecKwargs> {
        Ref::new(ParamSpecKwargs { origin })
    }
});

/// A variable that stands for any number of types.
#[py_class("typing.TypeVarTuple", dict, weakref)]
pub(crate) struct TypeVarTuple {
    name: Ref<Str>,
    default: Lazy,
}

impl TypeVarTuple {
    pub fn declared(name: Ref<Str>) -> PyResult<Obj> {
        in_typing(Ref::new(Self { name, default: Lazy::default(None) }).into())
    }
}

parameter_methods!(TypeVarTuple {
    fn __new__(_cls: &Type, #[arg(named)] name: Ref<Str>, #[arg(keyword)] default: Option<Obj>) -> PyResult<Obj> {
        in_module(Ref::new(Self { name, default: Lazy::default(default) }).into(), calling_module()?)
    }

    fn __repr__(&self) -> Ref<Str> {
        self.name.clone()
    }

    fn __iter__(this: &Obj) -> PyResult<Obj> {
        Tuple::new([unpack(this)?]).as_obj().get_iter()
    }

    fn __typing_subst__(_this: &Obj, _arg: &Obj) -> PyResult<()> {
        Err(type_error!("Substitution of bare TypeVarTuple is not supported"))
    }

    fn __typing_prepare_subst__(this: Obj, alias: Obj, args: Obj) -> PyResult<Obj> {
        call_typing(name!("_typevartuple_prepare_subst"), &[this, alias, args])
    }
});

macro_rules! param_spec_half {
    ($(#[$doc:meta])* $class:ident, $name:literal, $attribute:literal) => {
        $(#[$doc])*
        #[py_class($name, weakref)]
        pub(crate) struct $class {
            origin: Obj,
        }

        #[py_methods]
        impl $class {
            fn __new__(_cls: &Type, #[arg(named)] origin: Obj) -> Ref<Self> {
                Ref::new(Self { origin })
            }

            fn __repr__(&self) -> PyResult<String> {
                let origin = self.origin.cast::<ParamSpec>().map_or_else(|| self.origin.repr(), |spec| Ok(spec.name.clone()))?;
                Ok(format!("{origin}.{}", $attribute))
            }

            fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
                let other = other.cast::<Self>().filter(|_| op.is_equality());
                other.map_or_else(|| Ok(not_implemented()), |other| self.origin.rich_compare(&other.origin, op))
            }

            fn __mro_entries__(this: &Obj, _bases: &Obj) -> PyResult<()> {
                Err(type_error!("Cannot subclass an instance of {}", this.class().short_name()))
            }

            #[py(getter)]
            fn __origin__(&self) -> Obj {
                self.origin.clone()
            }
        }
    };
}

param_spec_half!(
    /// The positional half of a ParamSpec.
    ///
    /// ```text
    /// >>> ParamSpec('Inputs').args
    /// Inputs.args
    /// ```
    ParamSpecArgs, "typing.ParamSpecArgs", "args"
);
param_spec_half!(
    /// The keyword half of a ParamSpec.
    ///
    /// ```text
    /// >>> ParamSpec('Inputs').kwargs
    /// Inputs.kwargs
    /// ```
    ParamSpecKwargs, "typing.ParamSpecKwargs", "kwargs"
);
