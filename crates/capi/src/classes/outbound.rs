//! Calls the slots of classes that C code defined.
//!
//! Invariant: a class has one of these functions in a slot only if its nearest C class has the C slot at `AT`.

use smallvec::SmallVec;

use super::slots::{Entry, Kind, Place, SEQUENCE_LENGTH};
use crate::boundary::expose::{expose, lend_optional};
use crate::prelude::*;

pub type Vectorcall = unsafe extern "C" fn(P, *const P, usize, P) -> P;
pub type Ternary = unsafe extern "C" fn(P, P, P) -> P;

/// A C slot, once it is known that it may be called.
#[derive(Clone, Copy)]
pub struct Callee(Function);

#[inline]
fn defining(class: &Type) -> &CType {
    c_type(class.c_base().unwrap_or(class))
}

#[inline(never)]
fn slot_of(class: &Type, at: Place) -> PyResult<Callee> {
    Callee::new(defining(class).slot(at))
}

/// Lends C code the arguments as an array, and the tuple of their names or null.
#[inline]
pub fn as_vector<R>(args: Args<'_>, work: impl FnOnce(&[P], usize, P) -> R) -> R {
    let (mut pointers, mut boxes) = (SmallVec::<[P; 12]>::new(), SmallVec::<[Obj; 6]>::new());
    for value in args.all() {
        let lent = lend(value);
        pointers.push(lent.0);
        if let Some(boxed) = lent.1 {
            boxes.push(boxed);
        }
    }
    let names =
        args.names().map_or(null_mut(), |names| std::ptr::from_ref(names).cast::<CObject>().wrapping_sub(1) as P);
    work(&pointers, args.values().len(), names)
}

/// Lends C code the arguments as a tuple, and a dict or null.
pub fn as_tuple<R>(args: Args<'_>, work: impl FnOnce(P, P) -> R) -> PyResult<R> {
    let keywords = args.names().map(|_| args.keywords().to_dict()).transpose()?;
    let values = expose(Tuple::from_slice(args.values()).into());
    Ok(work(values.word().pointer(), keywords.as_ref().map_or(null_mut(), address)))
}

/// The function by which an instance of a C class takes its arguments as an array.
#[inline]
pub unsafe fn vectorcall_of(object: P, class: &CType) -> Option<Vectorcall> {
    class
        .has(c_flags::VECTORCALL)
        .then(|| object.byte_offset(class.vectorcall_offset).cast::<Option<Vectorcall>>().read())?
}

impl Callee {
    #[inline]
    pub fn new(function: Function) -> PyResult<Self> {
        enter()?;
        if function == 0 { Err(bad_call()) } else { Ok(Self(function)) }
    }

    fn unary(self, this: &Obj) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe { outcome(typed::<unsafe extern "C" fn(P) -> P>(self.0)(lend(this).0)) }
    }

    fn binary(self, left: &Obj, right: &Obj) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe { outcome(typed::<unsafe extern "C" fn(P, P) -> P>(self.0)(lend(left).0, lend(right).0)) }
    }

    fn ternary(self, first: &Obj, second: Option<&Obj>, third: Option<&Obj>) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe { outcome(typed::<Ternary>(self.0)(lend(first).0, lend_optional(second).0, lend_optional(third).0)) }
    }

    /// For the slots whose second argument is a number or a C string.
    pub fn with_number(self, this: &Obj, number: isize) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe { outcome(typed::<unsafe extern "C" fn(P, isize) -> P>(self.0)(lend(this).0, number)) }
    }

    pub fn store_at(self, this: &Obj, number: isize, value: Option<&Obj>) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe {
            let function = typed::<unsafe extern "C" fn(P, isize, P) -> c_int>(self.0);
            status(function(lend(this).0, number, lend_optional(value).0)).map(|_| none())
        }
    }

    fn store(self, this: &Obj, key: &Obj, value: Option<&Obj>) -> PyResult<Obj> {
        self.store_at(this, lend(key).0 as isize, value)
    }

    fn truth(self, this: &Obj) -> PyResult<bool> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        Ok(status(unsafe { typed::<unsafe extern "C" fn(P) -> c_int>(self.0)(lend(this).0) })? != 0)
    }

    pub fn length(self, this: &Obj) -> PyResult<usize> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        Ok(status(unsafe { typed::<unsafe extern "C" fn(P) -> isize>(self.0)(lend(this).0) })? as usize)
    }

    fn hash(self, this: &Obj) -> PyResult<i64> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        match unsafe { typed::<unsafe extern "C" fn(P) -> i64>(self.0)(lend(this).0) } {
            -1 => thread_state::check().map(|()| -2),
            hash => Ok(hash),
        }
    }

    fn contains(self, this: &Obj, item: &Obj) -> PyResult<bool> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        Ok(status(unsafe { typed::<unsafe extern "C" fn(P, P) -> c_int>(self.0)(lend(this).0, lend(item).0) })? != 0)
    }

    fn next(self, this: &Obj) -> PyResult<Option<Obj>> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe {
            let item = typed::<unsafe extern "C" fn(P) -> P>(self.0)(lend(this).0);
            if item.is_null() { thread_state::check().map(|()| None) } else { outcome(item).map(Some) }
        }
    }

    fn compare(self, this: &Obj, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe {
            outcome(typed::<unsafe extern "C" fn(P, P, c_int) -> P>(self.0)(lend(this).0, lend(other).0, op as c_int))
        }
    }

    pub fn call(self, this: &Obj, args: Args<'_>) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe { outcome(as_tuple(args, |values, keywords| typed::<Ternary>(self.0)(lend(this).0, values, keywords))?) }
    }

    fn initialize(self, this: &Obj, args: Args<'_>) -> PyResult<Obj> {
        // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
        unsafe {
            let function = typed::<unsafe extern "C" fn(P, P, P) -> c_int>(self.0);
            status(as_tuple(args, |values, keywords| function(lend(this).0, values, keywords))?).map(|_| none())
        }
    }

    fn finalize(self, this: &Obj) -> PyResult<Obj> {
        thread_state::current().sheltered(|| {
            // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
            unsafe { typed::<unsafe extern "C" fn(P)>(self.0)(lend(this).0) };
            thread_state::check().map(|()| none())
        })
    }

    /// Calls the slot as the special method at `position` among the entry's names.
    pub fn as_method(self, entry: &Entry, position: usize, this: &Obj, args: Args<'_>) -> PyResult<Obj> {
        let (first, nothing) = (position == 0, none());
        match (entry.kind, args.values()) {
            (Kind::Call, _) => self.call(this, args),
            (Kind::Init, _) => self.initialize(this, args),
            _ if args.names().is_some() => {
                Err(type_error!("wrapper {}() takes no keyword arguments", entry.slots[0].0.name()))
            }
            (Kind::Unary, []) => self.unary(this),
            (Kind::Operator, [other]) if !first => self.binary(other, this),
            (Kind::Operator | Kind::Binary | Kind::Concat, [other]) => self.binary(this, other),
            (Kind::GetAttribute, [name]) => self.binary(this, name.attribute_name()?.as_obj()),
            (Kind::Power | Kind::PowerInPlace, [other, modulus @ ..]) if modulus.len() < 2 => {
                let (base, exponent) = if first { (this, other) } else { (other, this) };
                self.ternary(base, Some(exponent), modulus.first().or(Some(&nothing)))
            }
            (Kind::Repeat, [count]) => self.with_number(this, count.to_size(&exc::OverflowError)?),
            (Kind::Item, [key]) => self.with_number(this, index_in(this, key)?),
            (Kind::StoreItem, [key, value @ ..]) if value.len() == 1 - position => {
                self.store_at(this, index_in(this, key)?, value.first())
            }
            (Kind::Store, [key, value @ ..]) if value.len() == 1 - position => self.store(this, key, value.first()),
            (Kind::GetNamed, [name]) => self.with_number(this, c_name(name)?),
            (Kind::StoreNamed, [name, value @ ..]) if value.len() == 1 - position => {
                self.store_at(this, c_name(name)?, value.first())
            }
            (Kind::Get, operands @ ([_] | [_, _])) => {
                match [0, 1].map(|at| operands.get(at).filter(|value| !value.is_none())) {
                    [None, None] => Err(type_error!("__get__(None, None) is invalid")),
                    [instance, class] => self.ternary(this, instance, class),
                }
            }
            (Kind::Truth, []) => self.truth(this).map(Obj::bool),
            (Kind::Length, []) => self.length(this).map(IntoObj::into_obj),
            (Kind::Hash, []) => self.hash(this).map(Obj::int),
            (Kind::Contains, [item]) => self.contains(this, item).map(Obj::bool),
            (Kind::Next, []) => self.next(this)?.ok_or_else(|| exc::StopIteration.bare()),
            (Kind::Compare, [other]) => self.compare(this, other, CompareOp::ALL[position]),
            (Kind::Finalize, []) => self.finalize(this),
            (kind, operands) => {
                let expected = match kind {
                    Kind::Unary | Kind::Truth | Kind::Length | Kind::Hash | Kind::Next | Kind::Finalize => {
                        "0 arguments"
                    }
                    Kind::Get | Kind::Power | Kind::PowerInPlace => "1 or 2 arguments",
                    Kind::Store | Kind::StoreItem | Kind::StoreNamed if first => "2 arguments",
                    _ => "1 argument",
                };
                Err(type_error!("expected {expected}, got {}", operands.len()))
            }
        }
    }
}

/// An index for a C sequence, to which a negative one comes with the length added.
pub fn from_end(sequence: &Obj, index: isize) -> PyResult<isize> {
    match c_type(sequence.class()).slot(SEQUENCE_LENGTH) {
        length if index < 0 && length != 0 => Ok(index + Callee::new(length)?.length(sequence)? as isize),
        _ => Ok(index),
    }
}

fn index_in(sequence: &Obj, key: &Obj) -> PyResult<isize> {
    if !key.has_index() {
        return Err(type_error!("sequence index must be integer, not '{}'", key.class().name()));
    }
    from_end(sequence, key.to_size(&exc::IndexError)?)
}

fn c_name(name: &Obj) -> PyResult<isize> {
    Ok(name.attribute_name()?.as_str()?.as_ptr() as isize)
}

/// Declares slot functions. A body has the receiver's C slot.
macro_rules! slot_functions {
    ($(fn $name:ident($slot:ident, $this:ident $(, $parameter:ident: $kind:ty)*) -> $result:ty = $body:expr;)*) => {$(
        pub fn $name<const AT: Place>($this: &Obj, $($parameter: $kind),*) -> PyResult<$result> {
            let $slot = slot_of($this.class(), AT)?;
            $body
        }
    )*};
}

slot_functions! {
    fn unary(slot, this) -> Obj = slot.unary(this);
    fn binary(slot, this, other: &Obj) -> Obj = slot.binary(this, other);
    fn reflected(slot, this, other: &Obj) -> Obj = slot.binary(other, this);
    fn ternary(slot, this, other: &Obj, modulus: &Obj) -> Obj = slot.ternary(this, Some(other), Some(modulus));
    fn reflected_power(slot, this, base: &Obj, modulus: &Obj) -> Obj = slot.ternary(base, Some(this), Some(modulus));
    fn power_in_place(slot, this, exponent: &Obj) -> Obj = slot.ternary(this, Some(exponent), Some(&none()));
    fn truth(slot, this) -> bool = slot.truth(this);
    fn length(slot, this) -> usize = slot.length(this);
    fn assign(slot, this, key: &Obj, value: &Obj) -> Obj = slot.store(this, key, Some(value));
    fn delete(slot, this, key: &Obj) -> Obj = slot.store(this, key, None);
    fn item(slot, this, key: &Obj) -> Obj = slot.with_number(this, index_in(this, key)?);
    fn assign_item(slot, this, key: &Obj, value: &Obj) -> Obj = slot.store_at(this, index_in(this, key)?, Some(value));
    fn delete_item(slot, this, key: &Obj) -> Obj = slot.store_at(this, index_in(this, key)?, None);
    fn repeat(slot, this, count: &Obj) -> Obj = slot.with_number(this, count.to_size(&exc::OverflowError)?);
    fn contains(slot, this, item: &Obj) -> bool = slot.contains(this, item);
    fn get_named(slot, this, name: &Obj) -> Obj = slot.with_number(this, c_name(name)?);
    fn assign_named(slot, this, name: &Obj, value: &Obj) -> Obj = slot.store_at(this, c_name(name)?, Some(value));
    fn delete_named(slot, this, name: &Obj) -> Obj = slot.store_at(this, c_name(name)?, None);
    fn bind(slot, this, instance: Option<&Obj>, class: Option<&Obj>) -> Obj = slot.ternary(this, instance, class);
    fn hash(slot, this) -> i64 = slot.hash(this);
    fn compare(slot, this, other: &Obj, op: CompareOp) -> Obj = slot.compare(this, other, op);
    fn next(slot, this) -> Option<Obj> = slot.next(this);
    fn initialize(slot, this, args: Args<'_>) -> Obj = slot.initialize(this, args);
    fn finalize(slot, this) -> Obj = slot.finalize(this);
}

pub fn call<const AT: Place>(this: &Obj, args: Args<'_>) -> PyResult<Obj> {
    let (slot, object) = (slot_of(this.class(), AT)?, this.word().pointer());
    // SAFETY: the slot's place gives the function this signature, and the arguments are exposed.
    unsafe {
        match vectorcall_of(object, defining(this.class())) {
            Some(call) => outcome(as_vector(args, |all, count, names| call(object, all.as_ptr(), count, names))),
            None => slot.call(this, args),
        }
    }
}

pub fn construct<const AT: Place>(class: &Obj, args: Args<'_>) -> PyResult<Obj> {
    slot_of(class.parse()?, AT)?.call(class, args)
}
