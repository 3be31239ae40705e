//! The builtin functions that work on any object, or on the running frame.

use krait_object::prelude::*;
use krait_vm::language::{build_class, import};
use krait_vm::{Step, current, send_to};

/// What `anext(iterator, default)` returns: it awaits the step, and gives the default at the end.
#[py_class("anext_awaitable")]
struct StepOrDefault {
    step: Obj,
    default: Obj,
    iterator: Field<Option<Obj>>,
}

impl StepOrDefault {
    fn drive(&self, work: impl FnOnce(&Obj) -> PyResult<Obj>) -> PyResult<Obj> {
        let iterator = self.iterator.get().map_or_else(|| krait_vm::awaitable_iterator(&self.step), Ok)?;
        self.iterator.set(Some(iterator.clone()));
        work(&iterator).map_err(|error| {
            if error.matches(&exc::StopAsyncIteration) { exc::StopIteration.with(&self.default) } else { error }
        })
    }
}

#[py_methods]
impl StepOrDefault {
    fn __await__(this: Obj) -> Obj {
        this
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.send(&none()).map(Some)
    }

    fn send(&self, value: &Obj) -> PyResult<Obj> {
        self.drive(|iterator| send_to(iterator, value).and_then(Step::or_stop))
    }

    fn throw(&self, exception: &[Obj]) -> PyResult<Obj> {
        self.drive(|iterator| iterator.call_method(name!("throw"), exception))
    }

    fn close(&self) -> PyResult<Obj> {
        self.drive(|iterator| iterator.call_method(name!("close"), &[]))
    }
}

#[py_functions]
impl Functions {
    /// Run a class body, and make the class: what a class statement calls.
    fn __build_class__(args: Args<'_>) -> PyResult<Obj> {
        build_class(args)
    }

    /// Import a module: what an import statement calls.
    fn __import__(
        #[arg(named)] name: &Obj,
        #[arg(none)] globals: Option<&Obj>,
        #[arg(none)] _locals: Option<&Obj>,
        fromlist: Option<&Obj>,
        #[arg(default = 0)] level: i32,
    ) -> PyResult<Obj> {
        import::import(name, globals, fromlist, level)
    }

    /// Return the asynchronous iterator of an asynchronous iterable.
    fn aiter(async_iterable: &Obj) -> PyResult<Obj> {
        let class = async_iterable.class();
        match class.slots().aiter().ok_or_else(|| type_error!("'{}' object is not an async iterable", class.name()))?(
            async_iterable,
        )? {
            iterator if iterator.class().slots().anext().is_some() => Ok(iterator),
            other => Err(type_error!("aiter() returned not an async iterator of type '{}'", other.class().name())),
        }
    }

    /// Return an awaitable for the next item of an asynchronous iterator, or for the default at its end.
    fn anext(aiterator: &Obj, default: Option<Obj>) -> PyResult<Obj> {
        let class = aiterator.class();
        let step =
            class.slots().anext().ok_or_else(|| type_error!("'{}' object is not an async iterator", class.name()))?(
                aiterator,
            )?;
        Ok(match default {
            Some(default) => Ref::new(StepOrDefault { step, default, iterator: Field::default() }).into(),
            None => step,
        })
    }

    /// Return the repr of an object, with every character beyond ASCII escaped.
    fn ascii(obj: &Obj) -> PyResult<Ref<Str>> {
        obj.ascii()
    }

    /// Call sys.breakpointhook, which starts the debugger by default.
    fn breakpoint(args: Args<'_>) -> PyResult<Obj> {
        let hook = interpreter().sys.get_name(name!("breakpointhook"));
        let hook = hook.ok_or_else(|| error!(RuntimeError, "lost sys.breakpointhook"))?;
        interpreter().audit("builtins.breakpoint", || Tuple::new([hook.clone()]))?;
        hook.call_args(args)
    }

    /// Tell whether an object can be called.
    fn callable(obj: &Obj) -> bool {
        obj.is_callable()
    }

    /// Delete an attribute by name.
    fn delattr(obj: &Obj, name: &Obj) -> PyResult<()> {
        obj.del_attr(name.attribute_name()?)
    }

    /// List, in order, the names of an object's attributes, or those of the current scope.
    fn dir(object: Option<&Obj>) -> PyResult<Obj> {
        let names = match object {
            Some(object) => object
                .call_special(name!("__dir__"), &[])?
                .ok_or_else(|| type_error!("object does not provide __dir__"))?
                .to_vec()?,
            None => current::locals()?.mapping_keys()?,
        };
        let names = names.into_obj();
        names.call_method(name!("sort"), &[]).map(|_| names)
    }

    /// Return a value as text, laid out by a format spec.
    fn format(value: &Obj, #[arg(default = name!(""))] format_spec: &Ref<Str>) -> PyResult<Ref<Str>> {
        value.format(format_spec)
    }

    /// Return an attribute by name, or the default if it is missing.
    fn getattr(object: &Obj, name: &Obj, default: Option<&Obj>) -> PyResult<Obj> {
        match default {
            Some(default) => Ok(object.find_attr(name.attribute_name()?)?.unwrap_or_else(|| default.clone())),
            None => object.get_attr(name.attribute_name()?),
        }
    }

    /// Return the dict of the current module's variables.
    fn globals() -> Option<Ref<Dict>> {
        current::globals()
    }

    /// Tell whether an object has an attribute.
    fn hasattr(obj: &Obj, name: &Obj) -> PyResult<bool> {
        obj.has_attr(name.attribute_name()?)
    }

    /// Return an object's hash. Objects that are equal have the same one.
    fn hash(obj: &Obj) -> PyResult<i64> {
        obj.hash()
    }

    /// Return a number that no other living object has.
    fn id(obj: &Obj) -> u64 {
        obj.id()
    }

    /// Tell whether an object is an instance of a class, or of any in a tuple or a union.
    fn isinstance(obj: &Obj, class_or_tuple: &Obj) -> PyResult<bool> {
        obj.is_instance(class_or_tuple)
    }

    /// Tell whether a class derives from another, or from any in a tuple or a union.
    fn issubclass(cls: &Obj, class_or_tuple: &Obj) -> PyResult<bool> {
        cls.is_subclass_of(class_or_tuple)
    }

    /// Return the number of items in a container.
    fn len(obj: &Obj) -> PyResult<usize> {
        obj.length()
    }

    /// Return the current scope's variables. In a function, the dict is a snapshot.
    fn locals() -> PyResult<Obj> {
        current::locals()
    }

    /// Return text that describes an object, often as the source that would rebuild it.
    fn repr(obj: &Obj) -> PyResult<Ref<Str>> {
        obj.repr()
    }

    /// Set an attribute by name.
    fn setattr(obj: &Obj, name: &Obj, value: &Obj) -> PyResult<()> {
        obj.set_attr(name.attribute_name()?, value)
    }

    /// Return an object's __dict__, or locals().
    fn vars(object: Option<&Obj>) -> PyResult<Obj> {
        let Some(object) = object else { return current::locals() };
        object.find_attr(name!("__dict__"))?.ok_or_else(|| type_error!("vars() argument must have __dict__ attribute"))
    }
}
