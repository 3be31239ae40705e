//! `CFuncPtr`: the address of a C function, with the types of its arguments and result.
//!
//! Invariant: an instance shares its class's signature until one of its attributes is set.

use krait_object::prelude::*;

use crate::argument::{Argument, Passed};
use crate::call::{Few, Returns, call};
use crate::callback::Thunk;
use crate::data::CData;
use crate::info::{CType, Kind};
use crate::meta::Meta;
use crate::scalar::low_bits;
use crate::{C_CONVENTION, MOST_ARGUMENTS, State, library};

/// The bits of an item of `paramflags`.
const INPUT: u32 = 1;
const OUTPUT: u32 = 2;
const ZERO_BY_DEFAULT: u32 = 4;

/// How a C function is called.
#[py_class("_ctypes.Signature", no_methods)]
#[derive(Clone, Default)]
pub struct Signature {
    flags: u32,
    argtypes: Option<Obj>,
    /// The `from_param` of each argument type.
    converters: Option<Ref<Tuple>>,
    restype: Option<Obj>,
    check_result: Option<Obj>,
    errcheck: Option<Obj>,
    paramflags: Option<Ref<Tuple>>,
}

impl Signature {
    fn with_argtypes(self, argtypes: Option<Obj>) -> PyResult<Self> {
        let Some(argtypes) = argtypes else { return Ok(Self { argtypes: None, converters: None, ..self }) };
        let types = argtypes.to_vec().map_err(|_| type_error!("_argtypes_ must be a sequence of types"))?;
        check_count(types.len(), "_argtypes_ has too many arguments")?;
        let converters = types.iter().zip(1..).map(|(class, position)| {
            class
                .find_attr(name!("from_param"))?
                .ok_or_else(|| type_error!("item {position} in _argtypes_ has no from_param method"))
        });
        let converters = Some(Tuple::from_vec(converters.collect::<PyResult<_>>()?));
        let signature = Self { argtypes: Some(argtypes), converters, ..self };
        signature.parameters().map(|_| signature)
    }

    fn with_restype(self, restype: Option<Obj>, name: &str) -> PyResult<Self> {
        if restype.as_ref().is_some_and(|restype| !restype.is_none() && !restype.is_callable()) {
            return Err(type_error!("{name} must be a type, a callable, or None"));
        }
        let check_result = restype.as_ref().map_or(Ok(None), |restype| restype.find_attr(name!("_check_retval_")))?;
        Ok(Self { restype, check_result, ..self })
    }

    /// What `paramflags` says, checked against the argument types.
    fn parameters(&self) -> PyResult<Option<Vec<Parameter>>> {
        let Some((items, argtypes)) = self.paramflags.as_ref().zip(self.argtypes.as_ref()) else { return Ok(None) };
        let types = argtypes.to_vec()?;
        if types.len() != items.len() {
            return Err(value_error!("paramflags must have the same length as argtypes"));
        }
        let parameters = items.iter().zip(types).zip(1..).map(|((item, class), position)| {
            let malformed = || type_error!("paramflags must be a sequence of (int [,string [,value]]) tuples");
            let parts = item.cast::<Tuple>().filter(|parts| (1..=3).contains(&parts.len())).ok_or_else(malformed)?;
            let direction = parts[0].parse::<u32>().map_err(|_| malformed())? & 7;
            let name =
                parts.get(1).filter(|name| !name.is_none()).map(Obj::parse).transpose().map_err(|_| malformed())?;
            let is_pointer = CType::find(&class).is_some_and(|ctype| ctype.item.is_some() || ctype.has_pointer.get());
            match direction {
                OUTPUT if !is_pointer => Err(type_error!(
                    "'out' parameter {position} must be a pointer type, not {}",
                    class.parse::<&Type>()?.name()
                )),
                4 | 6 | 7 => Err(type_error!("paramflag value {direction} not supported")),
                _ => Ok(Parameter { direction, name, default: parts.get(2).cloned(), class }),
            }
        });
        parameters.collect::<PyResult<_>>().map(Some)
    }

    fn invoke(&self, function: *const u8, values: &[Obj]) -> PyResult<Obj> {
        let converters = self.converters.as_deref().map_or(&[][..], Tuple::as_slice);
        let (needed, is_variadic) = (converters.len(), self.flags & C_CONVENTION != 0 || converters.is_empty());
        if values.len() < needed || (values.len() > needed && !is_variadic) {
            let (least, plural) = (if is_variadic { "at least " } else { "" }, if needed == 1 { "" } else { "s" });
            return Err(type_error!("this function takes {least}{needed} argument{plural} ({} given)", values.len()));
        }
        check_count(values.len(), "too many arguments")?;
        let mut arguments = Few::new();
        for (index, value) in values.iter().enumerate() {
            let converted = converters.get(index).map_or_else(|| Ok(value.clone()), |convert| convert.call1(value));
            arguments.push(converted.and_then(|value| Passed::new(&value, index + 1)).map_err(|error| {
                let text = error.as_obj().str().map(|text| text.to_string()).unwrap_or_default();
                argument_error(format!("argument {}: {}: {text}", index + 1, error.as_obj().class().name()))
            })?);
        }
        let result = call(function, self.flags, &mut arguments, Returns::of(self.restype.clone()))?;
        self.check_result.as_ref().map_or(Ok(result.clone()), |check| check.call1(&result))
    }
}

/// Calls a function that returns an `int`, with no declared types.
pub fn call_untyped(function: *const u8, values: &[Obj]) -> PyResult<Obj> {
    Signature::default().invoke(function, values)
}

fn argument_error(message: String) -> Exc {
    let class = interpreter().state::<State>().argument_error.get();
    class.as_deref().unwrap_or(exc::TypeError.class()).raise(Tuple::new([message.into_obj()]))
}

fn check_count(count: usize, complaint: &str) -> PyResult<()> {
    if count > MOST_ARGUMENTS {
        Err(argument_error(format!("{complaint} ({count}), maximum is {MOST_ARGUMENTS}")))
    } else {
        Ok(())
    }
}

struct Parameter {
    direction: u32,
    name: Option<Ref<Str>>,
    default: Option<Obj>,
    class: Obj,
}

/// Gives each parameter a value: the caller's, its default, or a new instance for the function to fill.
fn bind(parameters: &[Parameter], args: Args<'_>) -> PyResult<Vec<Obj>> {
    let (mut given, mut used) = (args.values().iter(), 0);
    let values = parameters.iter().map(|Parameter { direction, name, default, class }| match (*direction, default) {
        (OUTPUT, Some(default)) => Ok(default.clone()),
        (OUTPUT, None) => match CType::find(class).map(|ctype| (ctype.kind, ctype.item.get())) {
            Some((Kind::Array, _)) => class.call(&[]),
            Some((_, Some(item))) => item.class.as_obj().call(&[]),
            _ => Err(type_error!("{} 'out' parameter must be passed as default value", class.parse::<&Type>()?.name())),
        },
        _ if *direction == INPUT | ZERO_BY_DEFAULT => Ok(default.clone().unwrap_or(Obj::int(0))),
        _ => {
            let named = || args.keywords().iter().find(|(key, _)| name.as_ref().is_some_and(|name| name.equals(key)));
            let value = given.next().or_else(|| Some(named()?.1)).inspect(|_| used += 1).or(default.as_ref());
            value.cloned().ok_or_else(|| match name {
                Some(name) => type_error!("required argument '{name}' missing"),
                None => type_error!("not enough arguments"),
            })
        }
    });
    let values = values.collect::<PyResult<_>>()?;
    if used != args.all().len() {
        return Err(type_error!("call takes exactly {used} arguments ({} given)", args.all().len()));
    }
    Ok(values)
}

/// The metaclass of function types.
#[py_class("_ctypes.PyCFuncPtrType", base = Meta, reserve = 936 - 416, subclassable)]
pub struct FunctionType(Meta);

#[py_methods]
impl FunctionType {
    fn __init__(class: &Type, _args: Args<'_>) -> PyResult<()> {
        CType::check_fresh(class)?;
        let own = |name| class.dict().get_name(name);
        let flags = own(name!("_flags_")).filter(Obj::is_a::<Int>);
        let flags =
            low_bits(&flags.ok_or_else(|| type_error!("class must define _flags_ which must be an integer"))?)? as u32;
        let signature = Signature { flags, ..Signature::default() }.with_argtypes(own(name!("_argtypes_")))?;
        let signature = signature.with_restype(own(name!("_restype_")), "_restype_")?;
        let ctype = CType::declare(class, Kind::Function, 8, 8, 1)?;
        ctype.format.set(Some(name!("X{}").clone()));
        ctype.signature.set(Some(Ref::new(signature)));
        Ok(())
    }
}

/// The base of the types of C functions.
#[py_class("_ctypes.CFuncPtr", base = CData, subclassable)]
pub struct Function(CData);

fn signature_of(function: &CData) -> PyResult<Ref<Signature>> {
    function.signature.get().or_else(|| function.info.signature.get()).ok_or_else(|| type_error!("abstract class"))
}

fn amend(function: &CData, change: impl FnOnce(Signature) -> PyResult<Signature>) -> PyResult<()> {
    change(Signature::clone(&*signature_of(function)?)).map(|changed| function.signature.set(Some(Ref::new(changed))))
}

fn load(function: &CData, source: &Tuple, paramflags: Option<&Obj>) -> PyResult<()> {
    let [name, library] = source.as_slice() else { return Err(type_error!("illegal func_spec argument")) };
    let name = match (name.cast::<Bytes>(), name.cast::<Str>()) {
        (Some(bytes), _) => bytes.as_slice(),
        (_, Some(text)) => text.as_str()?.as_bytes(),
        _ => return Err(type_error!("function name must be string, bytes object or integer")),
    };
    function.point_at(library::symbol_in(library, name, "function", &exc::AttributeError)?);
    if let Some(paramflags) = paramflags.filter(|paramflags| !paramflags.is_none()) {
        let paramflags = Some(paramflags.parse().map_err(|_| type_error!("paramflags must be a tuple or None"))?);
        amend(function, |signature| Ok(Signature { paramflags, ..signature }))?;
        signature_of(function)?.parameters()?;
    }
    function.keep(0, Some(library.clone()))
}

#[py_methods]
impl Function {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<CData>> {
        let function = CData::zeroed(&CType::concrete(class)?)?;
        match args.values() {
            [] => {}
            [source, rest @ ..] if source.is_a::<Tuple>() && rest.len() < 2 => {
                load(&function, source.parse()?, rest.first())?
            }
            [address] if address.is_a::<Int>() => function.point_at(low_bits(address)? as _),
            [callable] if callable.is_callable() => {
                let signature = signature_of(&function)?;
                let argtypes = signature.argtypes.as_ref();
                let argtypes =
                    argtypes.ok_or_else(|| type_error!("cannot construct instance of this class: no argtypes"))?;
                let thunk = Thunk::new(
                    callable,
                    &argtypes.to_vec()?,
                    &Returns::of(signature.restype.clone()),
                    signature.flags,
                )?;
                function.point_at(thunk.code.cast());
                function.keep(0, Some(thunk.into()))?;
            }
            _ => return Err(type_error!("argument must be callable or integer function address")),
        }
        Ok(function)
    }

    fn __call__(this: &Ref<CData>, args: Args<'_>) -> PyResult<Obj> {
        let signature = signature_of(this)?;
        let parameters = signature.parameters()?;
        let bound = parameters.as_ref().map(|parameters| bind(parameters, args)).transpose()?;
        let values = bound.as_deref().unwrap_or(args.values());
        let result = signature.invoke(this.target(), values)?;
        if let Some(errcheck) = &signature.errcheck {
            let arguments = Tuple::from_slice(values).into_obj();
            let checked = errcheck.call(&[result.clone(), this.to_obj(), arguments.clone()])?;
            if !checked.is(&arguments) {
                return Ok(checked);
            }
        }
        let Some(parameters) = parameters else { return Ok(result) };
        let outputs = parameters.iter().zip(values).filter(|(parameter, _)| parameter.direction & OUTPUT != 0);
        let outputs =
            outputs.map(|(parameter, value)| match parameter.direction & INPUT == 0 && !value.is_a::<Argument>() {
                true => value.call_method(name!("__ctypes_from_outparam__"), &[]),
                false => Ok(value.clone()),
            });
        let mut outputs = outputs.collect::<PyResult<Vec<_>>>()?;
        Ok(if outputs.len() > 1 { Tuple::from_vec(outputs).into() } else { outputs.pop().unwrap_or(result) })
    }

    fn __bool__(this: &CData) -> bool {
        !this.target().is_null()
    }

    fn __repr__(this: &Obj) -> String {
        format!("<{} object at {:#x}>", this.class().name(), this.id())
    }

    /// The types of the arguments.
    #[py(getter)]
    fn argtypes(this: &CData) -> PyResult<Option<Obj>> {
        Ok(signature_of(this)?.argtypes.clone())
    }

    #[py(setter)]
    fn set_argtypes(this: &CData, value: Option<Obj>) -> PyResult<()> {
        let inherited = || this.info.signature.get()?.argtypes.clone();
        amend(this, |signature| signature.with_argtypes(value.filter(|value| !value.is_none()).or_else(inherited)))
    }

    /// The type of the result.
    #[py(getter)]
    fn restype(this: &CData) -> PyResult<Option<Obj>> {
        Ok(signature_of(this)?.restype.clone())
    }

    #[py(setter)]
    fn set_restype(this: &CData, value: Option<Obj>) -> PyResult<()> {
        amend(this, |signature| {
            signature.with_restype(value.or_else(|| this.info.signature.get()?.restype.clone()), "restype")
        })
    }

    /// A function that checks each result.
    #[py(getter)]
    fn errcheck(this: &CData) -> PyResult<Option<Obj>> {
        Ok(signature_of(this)?.errcheck.clone())
    }

    #[py(setter)]
    fn set_errcheck(this: &CData, errcheck: Option<Obj>) -> PyResult<()> {
        if errcheck.as_ref().is_some_and(|errcheck| !errcheck.is_callable()) {
            return Err(type_error!("the errcheck attribute must be callable"));
        }
        amend(this, |signature| Ok(Signature { errcheck, ..signature }))
    }
}
