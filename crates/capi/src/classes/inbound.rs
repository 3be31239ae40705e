//! The C slots of classes that C code did not define: each calls the runtime's slot.
//!
//! One function serves all classes, so it has to find the class from the receiver, in the way that `D` names.

use krait_object::class::Slots;

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Dispatch {
    /// The receiver's own class, for a special method written in Python.
    Own,
    /// The receiver's nearest builtin class, which is the one that a C subclass means by calling its base's slot.
    Builtin,
    Object,
}

impl Dispatch {
    const ALL: [Self; 3] = [Self::Own, Self::Builtin, Self::Object];

    pub fn slots(self, class: &Type) -> &Slots {
        let builtin = || std::iter::successors(Some(class), |class| class.base()).find(|class| class.is_builtin());
        match self {
            Self::Own => class.slots(),
            Self::Builtin => builtin().unwrap_or(class).slots(),
            Self::Object => Object::class().slots(),
        }
    }
}

#[derive(Clone, Copy)]
struct Target(Dispatch, Slot);

const fn target(dispatch: usize, slot: u8) -> Target {
    Target(Dispatch::ALL[dispatch], Slot::ALL[slot as usize])
}

fn filled<F>(function: Option<F>, this: &Obj, slot: Slot) -> PyResult<F> {
    function.ok_or_else(|| type_error!("'{}' object does not support {}", this.class().name(), slot.name()))
}

#[inline(never)]
unsafe fn call_unary(Target(dispatch, slot): Target, this: P) -> P {
    returned(|| {
        let this = own(this);
        let slots = dispatch.slots(this.class());
        let function = match slot {
            Slot::Repr => slots.repr(),
            Slot::Str => slots.str(),
            Slot::Iter => slots.iter(),
            Slot::Neg => slots.neg(),
            Slot::Pos => slots.pos(),
            Slot::Abs => slots.abs(),
            Slot::Invert => slots.invert(),
            Slot::Int => slots.int(),
            Slot::Float => slots.float(),
            Slot::Index => slots.index(),
            Slot::Await => slots.await_(),
            Slot::AIter => slots.aiter(),
            _ => slots.anext(),
        };
        filled(function, &this, slot)?(&this)
    })
}

#[inline(never)]
unsafe fn call_binary(Target(dispatch, slot): Target, this: P, other: Obj) -> P {
    returned(|| {
        let this = own(this);
        let slots = dispatch.slots(this.class());
        let function = match slot {
            Slot::GetItem => slots.get_item(),
            Slot::Concat => slots.concat(),
            Slot::IConcat => slots.iconcat(),
            Slot::Repeat => slots.repeat(),
            Slot::IRepeat => slots.irepeat(),
            _ => slots.operator(slot),
        };
        filled(function, &this, slot)?(&this, &other)
    })
}

/// Offers an operator to each operand in turn. `attempt` takes the slots, and whether they are the right operand's.
fn either(dispatch: Dispatch, operands: [&Obj; 2], attempt: impl Fn(&Slots, bool) -> Option<PyResult<Obj>>) -> P {
    let [left, right] = operands.map(Obj::class);
    // An operand whose slot is a C function of its own gets its turn from the caller.
    let turns = [(left, false), (right, true)].into_iter().filter(|&(class, is_right)| {
        !((is_right && left.is(right)) || (dispatch == Dispatch::Own && class.is_from_c()))
    });
    let mut results = turns.filter_map(|(class, is_right)| attempt(dispatch.slots(class), is_right));
    returned(|| {
        results.find(|result| !result.as_ref().is_ok_and(Obj::is_not_implemented)).unwrap_or(Ok(not_implemented()))
    })
}

#[inline(never)]
unsafe fn call_operator(Target(dispatch, slot): Target, left: P, right: P) -> P {
    let (left, right, reflected) = (own(left), own(right), slot.plus(Slot::RAdd as u8 - Slot::Add as u8));
    either(dispatch, [&left, &right], |slots, is_right| {
        Some(if is_right { slots.operator(reflected)?(&right, &left) } else { slots.operator(slot)?(&left, &right) })
    })
}

#[inline(never)]
unsafe fn call_assign(Target(dispatch, slot): Target, this: P, key: Obj, value: P) -> c_int {
    returned(|| {
        let this = own(this);
        let slots = dispatch.slots(this.class());
        let (set, delete, deleting) = match slot {
            Slot::SetItem => (slots.set_item(), slots.del_item(), Slot::DelItem),
            Slot::SetAttr => (slots.set_attr(), slots.del_attr(), Slot::DelAttr),
            _ => (slots.set_(), slots.delete(), Slot::Delete),
        };
        match Option::<Obj>::from_c(value)? {
            Some(value) => filled(set, &this, slot)?(&this, &key, &value).map(drop),
            None => filled(delete, &this, deleting)?(&this, &key).map(drop),
        }
    })
}

unsafe fn with_arguments(values: P, keywords: P, work: impl FnOnce(Args<'_>) -> PyResult<Obj>) -> PyResult<Obj> {
    crate::api::calls::unpack(Option::from_c(values)?.as_ref(), Option::from_c(keywords)?.as_ref(), work)
}

/// Declares trampolines. A body has the receiver as an `Obj`, and the slots to use.
macro_rules! trampolines {
    ($(fn $name:ident($this:ident, $slots:ident $(, $parameter:ident: $kind:ty)*) -> $result:ty $body:block)*) => {$(
        pub unsafe extern "C" fn $name<const D: usize, const S: u8>(
            this: P, $($parameter: $kind),*
        ) -> <$result as ToC>::Raw {
            returned::<$result>(|| {
                let $this = own(this);
                let $slots = Dispatch::ALL[D].slots($this.class());
                $body
            })
        }
    )*};
}

trampolines! {
    fn truth(this, slots) -> bool {
        filled(slots.bool(), &this, Slot::Bool)?(&this)
    }

    fn length(this, slots) -> usize {
        filled(slots.len(), &this, Slot::Len)?(&this)
    }

    fn hash(this, slots) -> i64 {
        filled(slots.hash(), &this, Slot::Hash)?(&this)
    }

    fn contains(this, slots, item: P) -> bool {
        filled(slots.contains(), &this, Slot::Contains)?(&this, &own(item))
    }

    fn next(this, slots) -> Option<Obj> {
        filled(slots.next(), &this, Slot::Next)?(&this)
    }

    fn compare(this, slots, other: P, op: c_int) -> Obj {
        filled(slots.compare(), &this, Slot::Compare)?(&this, &own(other), crate::api::objects::comparison(op)?)
    }

    fn bind(this, slots, instance: P, class: P) -> Obj {
        let (instance, class) = (Option::<Obj>::from_c(instance)?, Option::<Obj>::from_c(class)?);
        filled(slots.get(), &this, Slot::Get)?(&this, instance.as_ref(), class.as_ref())
    }

    fn attribute(this, slots, name: P) -> Obj {
        let name = own(name);
        match (filled(slots.get_attribute(), &this, Slot::GetAttribute)?(&this, &name), slots.get_attr()) {
            (Err(error), Some(fallback)) if error.matches(&exc::AttributeError) => fallback(&this, &name),
            (result, _) => result,
        }
    }

    fn call(this, slots, values: P, keywords: P) -> Obj {
        with_arguments(values, keywords, |args| filled(slots.call(), &this, Slot::Call)?(&this, args))
    }

    fn initialize(this, slots, values: P, keywords: P) -> () {
        with_arguments(values, keywords, |args| filled(slots.init(), &this, Slot::Init)?(&this, args)).map(drop)
    }
}

pub unsafe extern "C" fn finalize<const D: usize, const S: u8>(this: P) {
    let this = peek(this);
    thread_state::current().sheltered(|| {
        if let Some(Err(error)) = Dispatch::ALL[D].slots(this.class()).del().map(|finalize| finalize(&this)) {
            interpreter().report_unraisable(error, "Exception ignored while calling deallocator", None);
        }
    });
}

pub unsafe extern "C" fn construct<const D: usize, const S: u8>(class: P, values: P, keywords: P) -> P {
    returned(|| {
        let class = Ref::<Type>::from_c(class)?;
        // C code makes instances this way even of a class that Python code may not call.
        if Dispatch::ALL[D] == Dispatch::Object && !class.slots().has(Slot::New) {
            return Ref::new_of(&class, Object).map(Obj::from);
        }
        let new = filled(Dispatch::ALL[D].slots(&class).new(), class.as_obj(), Slot::New)?;
        with_arguments(values, keywords, |args| new(class.as_obj(), args))
    })
}

pub unsafe extern "C" fn unary<const D: usize, const S: u8>(this: P) -> P {
    call_unary(target(D, S), this)
}

pub unsafe extern "C" fn binary<const D: usize, const S: u8>(this: P, other: P) -> P {
    call_binary(target(D, S), this, own(other))
}

pub unsafe extern "C" fn operator<const D: usize, const S: u8>(left: P, right: P) -> P {
    call_operator(target(D, S), left, right)
}

pub unsafe extern "C" fn power<const D: usize, const S: u8>(base: P, exponent: P, modulus: P) -> P {
    let (base, exponent, modulus) = (own(base), own(exponent), own(modulus));
    either(Dispatch::ALL[D], [&base, &exponent], |slots, is_right| {
        Some(if is_right {
            slots.rpow()?(&exponent, &base, &modulus)
        } else {
            slots.pow()?(&base, &exponent, &modulus)
        })
    })
}

pub unsafe extern "C" fn assign<const D: usize, const S: u8>(this: P, key: P, value: P) -> c_int {
    call_assign(target(D, S), this, own(key), value)
}

/// The caller has added the length to a negative index, so a builtin sequence must not add it again.
fn position(Target(dispatch, slot): Target, index: isize) -> Obj {
    let is_index = matches!(slot, Slot::GetItem | Slot::SetItem);
    if index < 0 && is_index && dispatch == Dispatch::Builtin { isize::MAX >> 2 } else { index }.into_obj()
}

pub unsafe extern "C" fn indexed<const D: usize, const S: u8>(this: P, index: isize) -> P {
    call_binary(target(D, S), this, position(target(D, S), index))
}

pub unsafe extern "C" fn assign_indexed<const D: usize, const S: u8>(this: P, index: isize, value: P) -> c_int {
    call_assign(target(D, S), this, position(target(D, S), index), value)
}
