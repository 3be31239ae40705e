//! Functions that C code defines, and the conventions by which they are called.

use krait_object::types::BoundMethod;

use super::outbound::{Callee, Ternary, Vectorcall, as_tuple, as_vector};
use crate::prelude::*;

pub mod method_flags {
    pub const TUPLE: i32 = 1;
    pub const KEYWORDS: i32 = 2;
    pub const NO_ARGUMENTS: i32 = 4;
    pub const ONE: i32 = 8;
    pub const CLASS: i32 = 0x10;
    pub const STATIC: i32 = 0x20;
    pub const COEXIST: i32 = 0x40;
    pub const VECTOR: i32 = 0x80;
    pub const DEFINING_CLASS: i32 = 0x200;
}

impl MethodDef {
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        // SAFETY: a definition has a static name.
        unsafe { c_text(self.name) }
    }

    /// Calls the function. `full_name` words the errors.
    #[inline]
    pub fn call(&self, this: P, class: P, args: Args<'_>, full_name: &dyn Fn() -> String) -> PyResult<Obj> {
        use method_flags::*;
        enter()?;
        let (function, given) = (self.function, args.values().len());
        if self.flags & KEYWORDS == 0 && args.names().is_some() {
            return Err(type_error!("{}() takes no keyword arguments", full_name()));
        }
        // SAFETY: the flags give the function's signature, and the arguments are exposed.
        unsafe {
            let binary = typed::<unsafe extern "C" fn(P, P) -> P>(function);
            let with_class = typed::<unsafe extern "C" fn(P, P, *const P, usize, P) -> P>(function);
            // A function that takes no keywords never reads the last argument.
            let result = match (self.flags & (TUPLE | NO_ARGUMENTS | ONE | VECTOR | DEFINING_CLASS), args.all()) {
                (ONE, [value]) => binary(this, lend(value).0),
                (NO_ARGUMENTS, []) => binary(this, null_mut()),
                (VECTOR, _) => {
                    as_vector(args, |all, count, names| typed::<Vectorcall>(function)(this, all.as_ptr(), count, names))
                }
                (TUPLE, _) => as_tuple(args, |values, keywords| typed::<Ternary>(function)(this, values, keywords))?,
                (ONE, _) => return Err(type_error!("{}() takes exactly one argument ({given} given)", full_name())),
                (NO_ARGUMENTS, _) => return Err(type_error!("{}() takes no arguments ({given} given)", full_name())),
                (style, _) if style == VECTOR | DEFINING_CLASS => {
                    as_vector(args, |all, count, names| with_class(this, class, all.as_ptr(), count, names))
                }
                _ => return Err(error!(SystemError, "{}() method: bad call flags", self.name())),
            };
            outcome(result)
        }
    }
}

/// The signature that a doc may open with, and the rest of it.
pub unsafe fn split_doc(name: Chars, doc: Chars) -> (Option<String>, Option<String>) {
    krait_object::class::foreign::split_doc(&c_text(name), &c_text(doc))
}

#[py_class("builtin_function_or_method", symbol = "PyCFunction_Type", weakref, passes_for = NativeFunction)]
pub struct CFunction {
    definition: &'static MethodDef,
    receiver: Option<Obj>,
    module: Field<Option<Obj>>,
    _c_fields: [usize; 2],
    class: Option<Obj>,
    _padding: usize,
}

const _: () = assert!(size_of::<CFunction>() >= size_of::<NativeFunction>());

impl CFunction {
    pub fn new(
        definition: &'static MethodDef,
        receiver: Option<Obj>,
        module: Option<Obj>,
        class: Option<Obj>,
    ) -> Ref<Self> {
        let (receiver, module) = (receiver.map(crate::boundary::expose::expose), Field::new(module));
        Ref::new(Self { definition, receiver, module, _c_fields: [0; 2], class, _padding: 0 })
    }

    /// The object that a method is bound to.
    fn bound(&self) -> Option<&Obj> {
        self.receiver.as_ref().filter(|receiver| !receiver.is_a::<Module>())
    }

    fn passed_receiver(&self) -> Option<&Obj> {
        self.receiver.as_ref().filter(|_| self.definition.flags & method_flags::STATIC == 0)
    }
}

fn pointer_to(value: Option<&Obj>) -> P {
    value.map_or(null_mut(), |value| value.word().pointer())
}

#[py_methods]
impl CFunction {
    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        let full_name = || match self.module.get().and_then(|module| module.downcast::<Str>().ok()) {
            Some(module) => format!("{module}.{}", self.__qualname__()),
            None => self.__qualname__(),
        };
        self.definition.call(pointer_to(self.passed_receiver()), pointer_to(self.class.as_ref()), args, &full_name)
    }

    fn __repr__(&self) -> String {
        let name = self.definition.name();
        match self.bound() {
            Some(bound) => format!("<built-in method {name} of {} object at {:#x}>", bound.class().name(), bound.id()),
            None => format!("<built-in function {name}>"),
        }
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        Ok(match self.bound() {
            Some(bound) => (interpreter().builtin(name!("getattr"))?, (bound, self.__name__())).into_obj(),
            None => self.__name__().into_obj(),
        })
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> Obj {
        let key = |this: &Self| (this.definition.function, pointer_to(this.receiver.as_ref()));
        other
            .exact::<Self>()
            .filter(|_| op.is_equality())
            .map_or_else(not_implemented, |other| Obj::bool(op.apply(key(self), key(other))))
    }

    fn __hash__(&self) -> i64 {
        ((self.definition.function ^ pointer_to(self.receiver.as_ref()).addr()) >> 3) as i64
    }

    #[py(getter)]
    fn __name__(&self) -> String {
        self.definition.name().into_owned()
    }

    #[py(getter)]
    fn __qualname__(&self) -> String {
        let class = self.bound().map(|bound| bound.cast::<Type>().map_or(bound.class(), |class| class));
        class.map_or_else(|| self.__name__(), |class| format!("{}.{}", class.qualname(), self.definition.name()))
    }

    #[py(getter)]
    fn __doc__(&self) -> Option<String> {
        // SAFETY: a definition's name and doc are static or null.
        unsafe { split_doc(self.definition.name, self.definition.doc) }.1
    }

    #[py(getter)]
    fn __text_signature__(&self) -> Option<String> {
        // SAFETY: a definition's name and doc are static or null.
        unsafe { split_doc(self.definition.name, self.definition.doc) }.0
    }

    #[py(getter)]
    fn __self__(&self) -> Option<&Obj> {
        self.passed_receiver()
    }

    #[py(getter)]
    fn __module__(&self) -> Option<Obj> {
        self.module.get()
    }

    #[py(setter)]
    fn set___module__(&self, module: Option<Obj>) {
        self.module.set(module);
    }
}

unsafe extern "C" fn construct(owner: *mut CType, values: P, keywords: P) -> P {
    let (class, name) = ((*owner).class(), || (*owner).class().name());
    let work = |args: Args<'_>| {
        let (first, args) =
            args.split_first().ok_or_else(|| type_error!("{}.__new__(): not enough arguments", name()))?;
        let not_class = || type_error!("{}.__new__(X): X is not a type object ({})", name(), first.class().name());
        let wanted = first.cast::<Type>().ok_or_else(not_class)?;
        if !wanted.is_subclass(class) {
            return Err(type_error!("{0}.__new__({1}): {1} is not a subtype of {0}", name(), wanted.name()));
        }
        if let Some(defined) = wanted.c_base().filter(|defined| c_type(defined).new != (*owner).new) {
            return Err(type_error!(
                "{}.__new__({}) is not safe, use {}.__new__()",
                name(),
                wanted.name(),
                defined.name()
            ));
        }
        Callee::new((*owner).new)?.call(first, args)
    };
    returned(|| crate::api::calls::unpack(Option::from_c(values)?.as_ref(), Option::from_c(keywords)?.as_ref(), work))
}

pub fn is_constructor(attribute: &Obj) -> bool {
    attribute
        .exact::<CFunction>()
        .is_some_and(|function| function.definition.function == construct as *const () as Function)
}

/// What a C class has as `__new__`.
pub fn constructor(class: &Type) -> Ref<CFunction> {
    let definition = Box::leak(Box::new(MethodDef {
        name: c"__new__".as_ptr(),
        function: construct as *const () as Function,
        flags: method_flags::TUPLE | method_flags::KEYWORDS,
        doc: c"__new__($type, *args, **kwargs)\n--\n\nMake a new instance of the given class.".as_ptr(),
    }));
    CFunction::new(definition, Some(class.to_obj()), None, None)
}

/// Makes any callable bind its first argument as a function does.
#[py_class("instancemethod", symbol = "PyInstanceMethod_Type")]
pub struct InstanceMethod(Obj);

#[py_methods]
impl InstanceMethod {
    fn __get__(&self, instance: Option<&Obj>, _: Option<&Obj>) -> Obj {
        instance.map_or_else(|| self.0.clone(), |instance| BoundMethod::new(self.0.clone(), instance.clone()).into())
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        self.0.call_args(args)
    }

    fn __getattr__(&self, name: &Obj) -> PyResult<Obj> {
        self.0.get_attr(name.attribute_name()?)
    }

    #[py(getter)]
    fn __func__(&self) -> &Obj {
        &self.0
    }
}

api! {
    fn PyCMethod_New(definition: *const MethodDef, this: Option<Obj>, module: Option<Obj>, class: Option<Obj>) -> Obj {
        CFunction::new(&*definition, this, module, class).into()
    }

    fn PyCFunction_NewEx(definition: *const MethodDef, this: P, module: P) -> P { PyCMethod_New(definition, this, module, null_mut()) }
    fn PyCFunction_New(definition: *const MethodDef, this: P) -> P { PyCFunction_NewEx(definition, this, null_mut()) }
    fn PyCFunction_GetFunction(function: Ref<CFunction>) -> *const () { function.definition.function as _ }
    fn PyCFunction_GetFlags(function: Ref<CFunction>) -> c_int { function.definition.flags }
    fn PyCFunction_GetSelf(function: Ref<CFunction>) -> P { pointer_to(function.passed_receiver()) }
    fn PyInstanceMethod_New(function: Held) -> Obj { Ref::new(InstanceMethod(function.0)).into() }
    fn PyInstanceMethod_Function(method: Ref<InstanceMethod>) -> P { pointer_to(Some(&method.0)) }
}
