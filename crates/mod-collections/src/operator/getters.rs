//! `attrgetter`, `itemgetter` and `methodcaller`.
//!
//! Invariant: a getter of one thing returns it bare, and a getter of several returns a tuple.

use krait_builtins_containers::sequence::guarded_repr;
use krait_object::prelude::*;

use crate::call_repr;

#[inline(always)]
fn operand<'a>(name: &str, args: Args<'a>) -> PyResult<&'a Obj> {
    thread().check_stack()?;
    match args.without_keywords(name)? {
        [only] => Ok(only),
        others => Err(type_error!("{name} expected 1 argument, got {}", others.len())),
    }
}

fn at_least_one(name: &str, values: &[Obj]) -> PyResult<Ref<Tuple>> {
    if values.is_empty() {
        Err(type_error!("{name} expected 1 argument, got 0"))
    } else {
        Ok(Tuple::from_slice(values))
    }
}

#[inline(always)]
fn fetch_each<T>(wanted: &[T], fetch: impl Fn(&T) -> PyResult<Obj>) -> PyResult<Obj> {
    match wanted {
        [only] => fetch(only),
        [first, second] => Ok((fetch(first)?, fetch(second)?).into_obj()),
        _ => Ok(Tuple::from_vec(wanted.iter().map(fetch).collect::<PyResult<_>>()?).into()),
    }
}

fn repr(getter: &Obj, values: &[Obj], keywords: Option<&Dict>) -> PyResult<Obj> {
    let name = getter.class().name();
    guarded_repr(getter, &format!("{name}(...)"), || call_repr(&name, values, keywords))
}

/// A callable that fetches the named attributes of its argument. A name may contain dots.
#[py_class("operator.attrgetter")]
pub struct AttrGetter {
    names: Ref<Tuple>,
    paths: Vec<Vec<Ref<Str>>>,
}

fn split_path(name: &Obj) -> PyResult<Vec<Ref<Str>>> {
    let text = name.cast::<Str>().ok_or_else(|| type_error!("attribute name must be a string"))?.text();
    let ends = (0..=text.len()).filter(|&at| text.get(at).is_none_or(|c| c == u32::from(b'.')));
    Ok(ends.scan(0, |start, end| Some(Str::intern_text(text.slice(std::mem::replace(start, end + 1)..end)))).collect())
}

#[py_methods]
impl AttrGetter {
    fn __new__(_: &Type, attrs: &[Obj]) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self {
            names: at_least_one("attrgetter", attrs)?,
            paths: attrs.iter().map(split_path).collect::<PyResult<_>>()?,
        }))
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let object = operand("attrgetter", args)?;
        fetch_each(&self.paths, |path| match &path[..] {
            [only] => object.get_attr(only),
            _ => path.iter().try_fold(object.clone(), |object, name| object.get_attr(name)),
        })
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Obj> {
        repr(this.as_obj(), &this.names, None)
    }

    fn __reduce__(&self) -> Obj {
        (Self::class(), &self.names).into_obj()
    }

    #[py(getter)]
    fn __text_signature__(&self) -> &'static str {
        "(obj, /)"
    }
}

/// A callable that fetches the items of its argument at the given keys.
#[py_class("operator.itemgetter")]
pub struct ItemGetter {
    keys: Ref<Tuple>,
}

#[py_methods]
impl ItemGetter {
    fn __new__(_: &Type, items: &[Obj]) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self { keys: at_least_one("itemgetter", items)? }))
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let object = operand("itemgetter", args)?;
        fetch_each(&self.keys, |key| {
            let index = key.small_int().map(|index| index as usize);
            let item = match (object.exact::<Tuple>(), object.exact::<List>()) {
                (Some(tuple), _) => index.and_then(|index| tuple.get(index).cloned()),
                (_, Some(list)) => index.and_then(|index| list.get(index)),
                _ => None,
            };
            item.map_or_else(|| object.get_item(key), Ok)
        })
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Obj> {
        repr(this.as_obj(), &this.keys, None)
    }

    fn __reduce__(&self) -> Obj {
        (Self::class(), &self.keys).into_obj()
    }

    #[py(getter)]
    fn __text_signature__(&self) -> &'static str {
        "(obj, /)"
    }
}

/// A callable that calls the named method of its argument, with the given arguments.
#[py_class("operator.methodcaller")]
pub struct MethodCaller {
    name: Ref<Str>,
    values: Ref<Tuple>,
    keywords: Ref<Dict>,
}

impl MethodCaller {
    fn name_and_values(&self) -> Vec<Obj> {
        [&[self.name.to_obj()], self.values.as_slice()].concat()
    }
}

#[py_methods]
impl MethodCaller {
    fn __new__(_: &Type, args: Args<'_>) -> PyResult<Ref<Self>> {
        let (name, args) = args
            .split_first()
            .ok_or_else(|| type_error!("methodcaller needs at least one argument, the method name"))?;
        let name = name.cast::<Str>().ok_or_else(|| type_error!("method name must be a string"))?.clone().interned();
        Ok(Ref::new(Self { name, values: Tuple::from_slice(args.values()), keywords: args.keywords().to_dict()? }))
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let object = operand("methodcaller", args)?;
        if self.keywords.is_empty() {
            return object.call_method(&self.name, &self.values);
        }
        object.get_attr(&self.name)?.call_with_dict(&self.values, Some(&self.keywords))
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Obj> {
        repr(this.as_obj(), &this.name_and_values(), Some(&this.keywords))
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        if self.keywords.is_empty() {
            return Ok((Self::class(), Tuple::from_vec(self.name_and_values())).into_obj());
        }
        let partial = interpreter().import_from("functools", name!("partial"))?;
        let maker = partial.call_with_dict(&[Self::class().to_obj(), self.name.to_obj()], Some(&self.keywords))?;
        Ok((maker, &self.values).into_obj())
    }

    #[py(getter)]
    fn __text_signature__(&self) -> &'static str {
        "(obj, /)"
    }
}
