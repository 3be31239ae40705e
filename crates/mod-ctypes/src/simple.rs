//! `_SimpleCData`: the classes of C's scalars.

use krait_object::prelude::*;

use crate::argument::{Argument, substitute};
use crate::data::CData;
use crate::info::{CType, ClassAttributes, Kind};
use crate::meta::Meta;
use crate::scalar::{CODES, Raw, Scalar};

/// The metaclass of scalar types.
#[py_class("_ctypes.PyCSimpleType", base = Meta, reserve = 936 - 416, subclassable)]
pub struct SimpleType(Meta);

fn declare(class: &Type, scalar: Scalar) -> PyResult<()> {
    let ctype = CType::declare(class, Kind::Simple(scalar), scalar.size(), scalar.alignment(), 0)?;
    ctype.is_fundamental.set(class.base().is_some_and(Type::is_exactly::<Simple>));
    ctype.format.set(Some(Str::new(&scalar.format())));
    Ok(())
}

/// Makes the class with the other byte order, and links the two.
fn pair_with_swapped(class: &Type, code: u8, args: Args<'_>) -> PyResult<()> {
    let twin = match (args.values(), Type::class().slots().new()) {
        ([name, bases, namespace], Some(new)) if Scalar::new(code).size() > 1 => {
            let values = [format!("{}_be", name.str()?).into_obj(), bases.clone(), namespace.clone()];
            let twin = new(SimpleType::class().as_obj(), Args::positional(&values))?;
            declare(twin.parse()?, Scalar { code, swapped: true })?;
            twin
        }
        _ => class.to_obj(),
    };
    [class.as_obj(), &twin].into_iter().try_for_each(|either| {
        either.generic_class_set(name!("__ctype_le__"), Some(class.as_obj()))?;
        either.generic_class_set(name!("__ctype_be__"), Some(&twin))
    })
}

/// What `c_char_p`, `c_wchar_p` and `c_void_p` take besides their own instances.
fn as_pointer(code: u8, value: &Obj) -> PyResult<Option<Obj>> {
    let takes = |own| code == own || code == b'P';
    let encoded = |code| Argument::encode(Scalar::new(code), value).map(Some);
    let wanted = Some(if code == b'z' { b'c' } else { b'u' });
    let fits = match (value.cast::<CData>(), value.cast::<Argument>()) {
        _ if value.is_a::<Bytes>() && takes(b'z') => return encoded(b'z'),
        _ if value.is_a::<Str>() && takes(b'Z') => return encoded(b'Z'),
        _ if value.is_a::<Int>() && code == b'P' => return encoded(b'P'),
        (Some(data), _) => match data.info.kind {
            Kind::Array | Kind::Pointer => code == b'P' || data.info.item_code() == wanted,
            Kind::Function => code == b'P',
            Kind::Simple(scalar) => code == b'P' && b"zZ".contains(&scalar.code),
            Kind::Record => false,
        },
        (_, Some(argument)) if code == b'P' => argument.scalar.is_pointer(),
        (_, Some(argument)) => argument.kept.cast::<CData>().and_then(|data| Some(data.info.scalar()?.code)) == wanted,
        _ => value.is_none(),
    };
    Ok(fits.then(|| value.clone()))
}

#[py_methods]
impl SimpleType {
    fn __init__(class: &Type, args: Args<'_>) -> PyResult<()> {
        Type::class().slots().init().map_or(Ok(none()), |init| init(class.as_obj(), args))?;
        CType::check_fresh(class)?;
        let code = class.as_obj().find_attr(name!("_type_"))?;
        let code = code.ok_or_else(|| error!(AttributeError, "class must define a '_type_' attribute"))?;
        let code = code.cast::<Str>().ok_or_else(|| type_error!("class must define a '_type_' string attribute"))?;
        let &[code] = code.as_str()?.as_bytes() else {
            return Err(value_error!("class must define a '_type_' attribute which must be a string of length 1"));
        };
        if !CODES.as_bytes().contains(&code) {
            return Err(error!(
                AttributeError,
                "class must define a '_type_' attribute which must be\na single character string containing one of the\nsupported types: '{CODES}'."
            ));
        }
        declare(class, Scalar::new(code))?;
        if class.as_obj().class().is_exactly::<Self>() && b"c?bBhHiIlLqQfdFD".contains(&code) {
            pair_with_swapped(class, code, args)?;
        }
        Ok(())
    }

    /// Convert a value to an argument of a C function.
    fn from_param(class: &Type, value: &Obj) -> PyResult<Obj> {
        if value.class().is(class) || value.is_instance(class.as_obj())? {
            return Ok(value.clone());
        }
        let scalar = CType::find(class.as_obj())
            .and_then(|ctype| ctype.scalar())
            .ok_or_else(|| type_error!("abstract class"))?;
        let converted = match scalar.code {
            code @ (b'z' | b'Z' | b'P') => as_pointer(code, value)?.ok_or_else(|| {
                let name = if code == b'z' {
                    "char"
                } else if code == b'Z' {
                    "wchar"
                } else {
                    "void"
                };
                type_error!("'{}' object cannot be interpreted as ctypes.c_{name}_p", value.class().name())
            }),
            _ => Argument::encode(scalar, value),
        };
        converted.or_else(|error| Self::from_param(class, &substitute(value)?.ok_or(error)?))
    }
}

/// The base of the classes of C's scalars.
#[py_class("_ctypes._SimpleCData", base = CData, subclassable)]
pub struct Simple(CData);

fn scalar_of(data: &CData) -> PyResult<Scalar> {
    data.info.scalar().ok_or_else(|| type_error!("not a simple ctypes instance"))
}

#[py_methods]
impl Simple {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<CData>> {
        CData::zeroed(&CType::concrete(class)?)
    }

    fn __init__(this: &CData, args: Args<'_>) -> PyResult<()> {
        match args.values() {
            [] => Ok(()),
            [value] => Self::set_value(this, Some(value)),
            more => Err(type_error!("__init__ expected at most 1 argument, got {}", more.len())),
        }
    }

    /// The value as a Python object.
    #[py(getter)]
    fn value(this: &CData) -> PyResult<Obj> {
        let scalar = scalar_of(this)?;
        // SAFETY: an address in the instance is kept alive by it, or the program answers for it.
        unsafe { scalar.decode(Raw::of(&this.bytes()[..scalar.size()])) }
    }

    #[py(setter)]
    fn set_value(this: &CData, value: Option<&Obj>) -> PyResult<()> {
        let scalar = scalar_of(this)?;
        let (raw, kept) = scalar.encode(value.ok_or_else(|| type_error!("can't delete attribute"))?)?;
        this.overwrite(&raw.0[..scalar.size()]);
        this.keep(0, kept)
    }

    fn __bool__(this: &CData) -> bool {
        this.bytes().iter().any(|&byte| byte != 0)
    }

    fn __repr__(this: &Ref<CData>) -> PyResult<String> {
        let name = this.as_obj().class().name();
        Ok(match this.info.is_fundamental.get() {
            true => format!("{name}({})", Self::value(this)?.repr()?),
            false => format!("<{name} object at {:#x}>", this.as_obj().id()),
        })
    }

    fn __ctypes_from_outparam__(this: &Ref<CData>) -> PyResult<Obj> {
        if this.info.is_fundamental.get() { Self::value(this) } else { Ok(this.to_obj()) }
    }
}
