//! The slot functions of Python classes, which look up the special method and call it.

use super::{Slot, SlotFn};
use crate::prelude::*;
use crate::protocol::call::{call_descriptor, call_with_first};

// SAFETY: only slot calls, which need the lock, touch it.
static NAMES: crate::memory::cell::Locked<[std::cell::OnceCell<Ref<Str>>; Slot::ALL.len()]> =
    unsafe { crate::memory::cell::Locked::new([const { std::cell::OnceCell::new() }; _]) };

impl Slot {
    /// The same name, if it has been used before.
    #[inline(always)]
    pub fn known_name(self) -> Option<&'static Ref<Str>> {
        NAMES[self as usize].get()
    }

    /// The interned name of the special method.
    #[inline]
    pub fn python_name(self) -> &'static Ref<Str> {
        NAMES[self as usize].get_or_init(|| Str::intern(self.name()))
    }
}

fn method(this: &Obj, name: &Ref<Str>) -> PyResult<Obj> {
    this.class().lookup(name).ok_or_else(|| exc::AttributeError.with(name.to_obj()))
}

#[inline(never)]
fn invoke(slot: Slot, this: &Obj, operands: &[Obj]) -> PyResult<Obj> {
    call_descriptor(&method(this, slot.python_name())?, this, Args::positional(operands))
}

/// Calls a method that a class can switch off by setting it to `None`.
fn invoke_unless_none(slot: Slot, this: &Obj, operands: &[Obj], refusal: fn(String) -> String) -> PyResult<Obj> {
    let method = method(this, slot.python_name())?;
    if method.is_none() {
        return Err(exc::TypeError.with(refusal(this.class().name())));
    }
    call_descriptor(&method, this, Args::positional(operands))
}

fn len(this: &Obj) -> PyResult<usize> {
    invoke(Slot::Len, this, &[])?.as_returned_length()
}

/// What the results of special methods stand for.
impl Obj {
    #[inline]
    pub fn as_returned_length(&self) -> PyResult<usize> {
        let length = self.to_index()?;
        if length.int_view().is_some_and(IntView::is_negative) {
            return Err(value_error!("__len__() should return >= 0"));
        }
        Ok(length.to_size(&exc::OverflowError)? as usize)
    }

    #[inline]
    pub fn as_returned_truth(&self) -> PyResult<bool> {
        self.as_bool().ok_or_else(|| type_error!("__bool__ should return bool, returned {}", self.class().name()))
    }
}

fn hash(this: &Obj) -> PyResult<i64> {
    let hash = invoke_unless_none(Slot::Hash, this, &[], |class| format!("unhashable type: '{class}'"))?;
    match hash.int_view() {
        Some(IntView::Small(-1)) => Ok(-2),
        Some(IntView::Small(hash)) => Ok(hash),
        Some(big) => Ok(big.hash()),
        None => Err(type_error!("__hash__ method should return an integer")),
    }
}

fn bool(this: &Obj) -> PyResult<bool> {
    let refusal = |class| format!("'{class}' cannot be interpreted as a boolean");
    invoke_unless_none(Slot::Bool, this, &[], refusal)?.as_returned_truth()
}

fn compare(this: &Obj, other: &Obj, op: CompareOp) -> PyResult<Obj> {
    match this.class().lookup(op.method_name()) {
        Some(method) if method.class().has(super::flags::METHOD_DESCRIPTOR) => {
            call_with_first(&method, this, Args::one(other))
        }
        Some(attribute) => match attribute.bind(Some(this), this.class()) {
            Err(error) if error.matches(&exc::AttributeError) => Ok(not_implemented()),
            method => method?.call1(other),
        },
        None => Ok(not_implemented()),
    }
}

fn power(slot: Slot, this: &Obj, other: &Obj, modulus: &Obj) -> PyResult<Obj> {
    invoke(slot, this, &[other.clone(), modulus.clone()][..if modulus.is_none() { 1 } else { 2 }])
}

macro_rules! trampolines {
    ($slot:expr, unary: $($unary:ident)*; binary: $($binary:ident)*; $($other:ident => $function:expr,)*) => {
        match $slot {
            $(Slot::$unary => SlotFn::Unary(|this| invoke(Slot::$unary, this, &[])),)*
            $(Slot::$binary => SlotFn::Binary(|this, other| invoke(Slot::$binary, this, std::slice::from_ref(other))),)*
            $(Slot::$other => $function,)*
        }
    };
}

pub(super) fn trampoline(slot: Slot) -> SlotFn {
    trampolines! { slot,
        unary: Repr Str Neg Pos Abs Invert Int Float Index Await AIter ANext Del;
        binary: Add And FloorDiv LShift MatMul Mul Mod Or DivMod RShift Sub TrueDiv Xor RAdd RAnd RFloorDiv RLShift
            RMatMul RMul RMod ROr RDivMod RRShift RSub RTrueDiv RXor IAdd IAnd IFloorDiv ILShift IMatMul IMul IMod IOr
            IPow IRShift ISub ITrueDiv IXor Concat Repeat IConcat IRepeat GetItem DelItem GetAttribute GetAttr DelAttr
            Delete;
        Iter => SlotFn::Unary(|this| invoke_unless_none(Slot::Iter, this, &[], |class| format!("'{class}' object is not iterable"))),
        SetItem => SlotFn::Ternary(|this, key, value| invoke(Slot::SetItem, this, &[key.clone(), value.clone()])),
        SetAttr => SlotFn::Ternary(|this, name, value| invoke(Slot::SetAttr, this, &[name.clone(), value.clone()])),
        Set => SlotFn::Ternary(|this, target, value| invoke(Slot::Set, this, &[target.clone(), value.clone()])),
        Pow => SlotFn::Ternary(|this, other, modulus| power(Slot::Pow, this, other, modulus)),
        RPow => SlotFn::Ternary(|this, other, modulus| power(Slot::RPow, this, other, modulus)),
        Get => SlotFn::Get(|this, instance, owner| {
            method(this, Slot::Get.python_name())?.call(&[this.clone(), instance.into_obj(), owner.into_obj()])
        }),
        Len => SlotFn::Len(len),
        Hash => SlotFn::Hash(hash),
        Bool => SlotFn::Bool(bool),
        Contains => SlotFn::Contains(|this, item| {
            let refusal = |class| format!("'{class}' object is not a container");
            invoke_unless_none(Slot::Contains, this, std::slice::from_ref(item), refusal)?.is_true()
        }),
        Next => SlotFn::Next(|this| invoke(Slot::Next, this, &[]).map(Some)),
        Compare => SlotFn::Compare(compare),
        Call => SlotFn::Call(|this, args| {
            thread().check_stack()?;
            call_descriptor(&method(this, Slot::Call.python_name())?, this, args)
        }),
        Init => SlotFn::Call(|this, args| call_descriptor(&method(this, Slot::Init.python_name())?, this, args)),
        New => SlotFn::Call(|class, args| call_with_first(&class.get_attr(Slot::New.python_name())?, class, args)),
    }
}
