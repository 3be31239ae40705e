//! Writes any other object, as the call that makes it and the state that fills it.
//!
//! Invariant: an object is in the memo before its items and its state are saved.

use krait_object::prelude::*;

use super::opcode::*;
use super::pickling_error;
use super::save::{Saver, while_saving};

fn wrong_type(requirement: &str, value: &Obj) -> Exc {
    pickling_error(format!("{requirement}, not {}", value.class().full_name()))
}

impl Saver {
    pub fn object(&mut self, value: &Obj) -> PyResult<()> {
        let overridden = self.reducer_override.as_ref().map(|reducer| reducer.call1(value)).transpose()?;
        let reduction = match overridden.filter(|reduction| !reduction.is_not_implemented()) {
            Some(reduction) => reduction,
            None if value.class().is_exactly::<Type>() => return self.class(value),
            None if value.is_a::<krait_vm::Function>() => return self.global(value, None),
            None => {
                let table = self
                    .dispatch_table
                    .clone()
                    .map_or_else(|| super::copyreg_table(|tables| &tables.dispatch, name!("dispatch_table")), Ok)?;
                self.dispatch_table = Some(table.clone());
                if let Some(reducer) = table.find_item(value.class().as_obj())? {
                    reducer.call1(value)?
                } else if value.is_a::<Type>() {
                    return self.global(value, None);
                } else if let Some(reduce) = value.find_attr(name!("__reduce_ex__"))? {
                    reduce.call1(&self.settings.protocol.into_obj())?
                } else {
                    let reduce = value.find_attr(name!("__reduce__"))?;
                    reduce
                        .ok_or_else(|| pickling_error(format!("Can't pickle {} object", value.class().full_name())))?
                        .call(&[])?
                }
            }
        };
        match (reduction.cast::<Str>(), reduction.cast::<Tuple>()) {
            (Some(name), _) => return self.global(value, Some(name.clone())),
            (_, Some(parts)) => self.reduced(parts, value),
            _ => Err(wrong_type("__reduce__ must return a string or tuple", &reduction)),
        }
        .map_err(|error| while_saving(error, value, "object"))
    }

    /// The classes of the singletons have no names to be found by.
    fn class(&mut self, class: &Obj) -> PyResult<()> {
        match [none(), krait_object::ellipsis(), not_implemented()]
            .into_iter()
            .find(|singleton| class.is(singleton.class().as_obj()))
        {
            Some(singleton) => self.reduced(&[Type::class().to_obj(), (singleton,).into_obj()], class),
            None => self.global(class, None),
        }
    }

    fn part(&mut self, owner: &Obj, value: &Obj, role: &str) -> PyResult<()> {
        self.save(value).map_err(|error| while_saving(error, owner, role))
    }

    /// Writes what `__reduce__` returned for `value`.
    pub fn reduced(&mut self, parts: &[Obj], value: &Obj) -> PyResult<()> {
        let ([function, arguments, ..], ..=6) = (parts, parts.len()) else {
            return Err(pickling_error("tuple returned by __reduce__ must contain 2 through 6 elements"));
        };
        let [state, list_items, dict_items, set_state] =
            [2, 3, 4, 5].map(|index| parts.get(index).filter(|part| !part.is_none()));
        let misfits = [
            ("first", "callable", Some(function).filter(|function| !function.is_callable())),
            ("second", "a tuple", Some(arguments).filter(|arguments| !arguments.is_a::<Tuple>())),
            ("fourth", "an iterator", list_items.filter(|items| !items.is_iterator())),
            ("fifth", "an iterator", dict_items.filter(|items| !items.is_iterator())),
            ("sixth", "callable", set_state.filter(|setter| !setter.is_callable())),
        ];
        if let Some((ordinal, kind, Some(part))) = misfits.into_iter().find(|misfit| misfit.2.is_some()) {
            return Err(wrong_type(
                &format!("{ordinal} item of the tuple returned by __reduce__ must be {kind}"),
                part,
            ));
        }
        self.construct(value, function, arguments.parse()?)?;
        if !self.recall(value, &[POP])? {
            self.memoize(value)?;
        }
        list_items.map_or(Ok(()), |items| self.list_items(value, items.iterate()?))?;
        if let Some(items) = dict_items {
            let pair = |item: PyResult<Obj>| match item?.cast::<Tuple>().map(|pair| pair.as_slice()) {
                Some([key, value]) => Ok((key.clone(), value.clone())),
                _ => Err(type_error!("dict items iterator must return 2-tuples")),
            };
            self.dict_items(value, &mut items.iterate()?.map(pair))?;
        }
        match (state, set_state) {
            (None, _) => Ok(()),
            (Some(state), None) => self.part(value, state, "state").and_then(|()| self.out.op(BUILD)),
            (Some(state), Some(setter)) => {
                self.part(value, setter, "state setter")?;
                self.save(value)?;
                self.part(value, state, "state")?;
                self.out.put(TUPLE2, &[REDUCE, POP])
            }
        }
    }

    fn call(&mut self, owner: &Obj, function: &Obj, arguments: &Obj) -> PyResult<()> {
        self.part(owner, function, "reconstructor")?;
        self.part(owner, arguments, "reconstructor arguments")?;
        self.out.op(REDUCE)
    }

    /// The helpers of `copyreg` that only call `__new__` have instructions of their own.
    fn construct(&mut self, value: &Obj, function: &Obj, arguments: &Ref<Tuple>) -> PyResult<()> {
        let name = if self.since(2) { function.find_attr(name!("__name__"))? } else { None };
        let (helper, class, positional, keywords) =
            match (name.as_ref().and_then(Obj::cast::<Str>).and_then(|name| name.as_ascii()), &arguments[..]) {
                (Some(helper @ "__newobj__"), [class, rest @ ..]) => {
                    (helper, class, Tuple::from_slice(rest).into_obj(), None)
                }
                (Some(helper @ "__newobj_ex__"), [class, positional, keywords]) => {
                    (helper, class, positional.clone(), Some(keywords))
                }
                (Some("__newobj__"), _) => {
                    return Err(pickling_error("__newobj__ expected at least 1 argument, got 0"));
                }
                (Some("__newobj_ex__"), all) => {
                    return Err(pickling_error(format!("__newobj_ex__ expected 3 arguments, got {}", all.len())));
                }
                _ => return self.call(value, function, arguments.as_obj()),
            };
        if !class.is_a::<Type>() {
            return Err(wrong_type(&format!("first argument to {helper}() must be a class"), class));
        }
        let actual = value.find_attr(name!("__class__"))?.unwrap_or_else(|| value.class().to_obj());
        if keywords.is_none() && !actual.is(class) {
            return Err(pickling_error(format!(
                "first argument to __newobj__() must be {}, not {}",
                actual.repr()?,
                class.repr()?
            )));
        }
        let items = positional
            .cast::<Tuple>()
            .ok_or_else(|| wrong_type("second argument to __newobj_ex__() must be a tuple", &positional))?;
        let named = keywords.map(|all| {
            all.cast::<Dict>().ok_or_else(|| wrong_type("third argument to __newobj_ex__() must be a dict", all))
        });
        if let Some(named) = named.transpose()?.filter(|_| !self.since(4)) {
            let bound = [&[class.get_attr(name!("__new__"))?, class.clone()], items.as_slice()].concat();
            let partial =
                interpreter().import_from("functools", name!("partial"))?.call_with_dict(&bound, Some(named))?;
            return self.call(value, &partial, Tuple::empty().as_obj());
        }
        self.part(value, class, "class")?;
        [&positional].into_iter().chain(keywords).try_for_each(|part| self.part(value, part, "__new__ arguments"))?;
        self.out.op(if keywords.is_some() { NEWOBJ_EX } else { NEWOBJ })
    }
}
