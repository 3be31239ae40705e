//! The `class` statement and `super`.

use krait_object::prelude::*;

use crate::{CellObject, Function};

/// The bases after each that is not a class has had its `__mro_entries__` called, if any has one.
fn resolve_bases(written: &Ref<Tuple>) -> PyResult<Option<Ref<Tuple>>> {
    let (mut bases, mut changed) = (Vec::new(), false);
    for base in written.iter() {
        match (!base.is_a::<Type>()).then(|| base.find_attr(name!("__mro_entries__"))).transpose()?.flatten() {
            Some(entries) => {
                let entries = entries.call1(written.as_obj())?;
                bases.extend_from_slice(
                    entries.cast::<Tuple>().ok_or_else(|| type_error!("__mro_entries__ must return a tuple"))?,
                );
                changed = true;
            }
            None => bases.push(base.clone()),
        }
    }
    Ok(changed.then(|| Tuple::from_vec(bases)))
}

/// What `builtins.__build_class__` does.
pub fn build_class(args: Args<'_>) -> PyResult<Obj> {
    let [body, name, written @ ..] = args.values() else {
        return Err(type_error!("__build_class__: not enough arguments"));
    };
    let body = body.cast::<Function>().ok_or_else(|| type_error!("__build_class__: func must be a function"))?;
    if !name.is_a::<Str>() {
        return Err(type_error!("__build_class__: name is not a string"));
    }
    let (written, keywords) = (Tuple::from_slice(written), args.keywords().to_dict()?);
    let resolved = resolve_bases(&written)?;
    let bases = resolved.as_ref().unwrap_or(&written);
    let mut metaclass = keywords
        .remove(name!("metaclass").as_obj())?
        .unwrap_or_else(|| bases.first().map_or(Type::class(), Obj::class).to_obj());
    if let Some(class) = metaclass.cast::<Type>() {
        metaclass = class.winning_metaclass(bases)?.to_obj();
    }
    let namespace = match metaclass.find_attr(name!("__prepare__"))? {
        Some(prepare) => prepare.call_with_dict(&[name.clone(), bases.to_obj()], Some(&keywords))?,
        None => Dict::new().into(),
    };
    if namespace.class().slots().get_item().is_none() {
        let metaclass = metaclass.cast::<Type>().map_or("<metaclass>".into(), |class| class.name());
        return Err(type_error!("{metaclass}.__prepare__() must return a mapping, not {}", namespace.class().name()));
    }
    let cell = Function::run_in(body, &namespace)?;
    if resolved.is_some() {
        namespace.set_item(name!("__orig_bases__").as_obj(), written.as_obj())?;
    }
    let class = metaclass.call_with_dict(&[name.clone(), bases.to_obj(), namespace], Some(&keywords))?;
    match cell.cast::<CellObject>().filter(|_| class.is_a::<Type>()).map(|cell| cell.contents.get()) {
        Some(None) => {
            let (name, class) = (name.repr()?, class.repr()?);
            Err(error!(
                RuntimeError,
                "__class__ not set defining {name} as {class}. Was __classcell__ propagated to type.__new__?"
            ))
        }
        Some(Some(other)) if !other.is(&class) => {
            Err(type_error!("__class__ set to {} defining {} as {}", other.repr()?, name.repr()?, class.repr()?))
        }
        _ => Ok(class),
    }
}

/// Looks attributes up in the classes after a given one: super(), or super(type, object).
#[py_class("super", symbol = "PySuper_Type", subclassable)]
#[derive(Default)]
pub struct Super {
    start: Field<Option<Ref<Type>>>,
    receiver: Field<Option<Obj>>,
    /// The class whose MRO is searched.
    receiver_class: Field<Option<Ref<Type>>>,
}

impl Super {
    /// The first attribute of this name after `start` in the MRO of `class`.
    pub fn find_after(start: &Type, class: &Type, name: &Ref<Str>) -> Option<Obj> {
        let mro = class.mro()?;
        let later = mro.iter().skip_while(|class| !class.is(start.as_obj())).skip(1);
        later.filter_map(Obj::cast::<Type>).find_map(|class| class.dict().get_name(name))
    }

    /// `builtin(class, receiver).name`, where `builtin` is whatever the name `super` stands for.
    pub fn load(builtin: &Obj, class: Obj, receiver: Obj, name: &Ref<Str>, has_arguments: bool) -> PyResult<Obj> {
        let is_super = builtin.is(Self::class().as_obj());
        if let Some(start) =
            class.cast::<Type>().filter(|_| is_super && !receiver.is_none() && !name.eq_str("__class__"))
        {
            let searched = Self::class_to_search(start, &receiver)?;
            if let Some(attribute) = Self::find_after(start, &searched, name) {
                return attribute.bind(Some(&receiver).filter(|receiver| !receiver.is(searched.as_obj())), &searched);
            }
        }
        builtin.call(&[class, receiver][..if is_super || has_arguments { 2 } else { 0 }])?.get_attr(name)
    }

    fn class_to_search(start: &Type, receiver: &Obj) -> PyResult<Ref<Type>> {
        let inherits = |class: &Ref<Type>| class.is_subclass(start);
        if let Some(class) =
            receiver.cast::<Type>().cloned().into_iter().chain([receiver.class().to_ref()]).find(inherits)
        {
            return Ok(class);
        }
        receiver.find_attr(name!("__class__"))?.and_then(|claimed| claimed.downcast().ok()).filter(inherits).ok_or_else(
            || {
                let given = receiver.cast::<Type>().map_or_else(
                    || format!("instance of {}", receiver.class().name()),
                    |class| format!("type {}", class.name()),
                );
                type_error!("super(type, obj): obj ({given}) is not an instance or subtype of type ({}).", start.name())
            },
        )
    }
}

#[py_methods]
impl Super {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, start: Option<&Obj>, receiver: Option<Obj>) -> PyResult<()> {
        let (start, receiver) = match start {
            Some(start) => (start.clone(), receiver.unwrap_or_default()),
            None => crate::current::class_and_receiver()?,
        };
        let start = start
            .downcast::<Type>()
            .map_err(|other| type_error!("super() argument 1 must be a type, not {}", other.class().name()))?;
        let receiver = Some(receiver).filter(|receiver| !receiver.is_none());
        self.receiver_class.set(receiver.as_ref().map(|receiver| Self::class_to_search(&start, receiver)).transpose()?);
        self.receiver.set(receiver);
        self.start.set(Some(start));
        Ok(())
    }

    fn __getattribute__(this: &Ref<Self>, name: &Obj) -> PyResult<Obj> {
        let name = name.attribute_name()?;
        if let Some((start, class)) =
            this.start.get().zip(this.receiver_class.get()).filter(|_| !name.eq_str("__class__"))
            && let Some(attribute) = Self::find_after(&start, &class, name)
        {
            return attribute
                .bind(this.receiver.get().as_ref().filter(|receiver| !receiver.is(class.as_obj())), &class);
        }
        this.as_obj().generic_get_attr(name)
    }

    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        match instance.filter(|_| !this.receiver.is_some()) {
            Some(instance) => this.as_obj().class().as_obj().call2(&this.start.get().into_obj(), instance),
            None => Ok(this.to_obj()),
        }
    }

    fn __repr__(&self) -> String {
        let receiver = self.receiver_class.get().map_or("NULL".into(), |class| format!("<{} object>", class.name()));
        format!("<super: <class '{}'>, {receiver}>", self.start.get().map_or("NULL".into(), |class| class.name()))
    }

    #[py(member)]
    fn __thisclass__(&self) -> Option<Ref<Type>> {
        self.start.get()
    }

    #[py(member)]
    fn __self__(&self) -> Option<Obj> {
        self.receiver.get()
    }

    #[py(member)]
    fn __self_class__(&self) -> Option<Ref<Type>> {
        self.receiver_class.get()
    }
}
