//! Gives values the form that C code can read, and takes them back.
//!
//! Invariant: C code never sees a tagged word. Whatever its macros can reach from an exposed value is exposed too.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;

use krait_object::memory::cell::Locked;
use krait_object::memory::tracking;
use krait_object::types::{BoundMethod, Slice};
use krait_object::value::Word;
use smallvec::SmallVec;

use crate::prelude::*;

const NEEDS_WORK: u64 = flags::INT | flags::LIST | flags::TUPLE | flags::DICT | flags::EXCEPTION | c_flags::HAS_VALUES;
const LEAST_SHARED: i64 = -5;

/// The boxes of the ints that C code may compare by address, as CPython has one of each.
// SAFETY: only code that holds the lock touches it.
static SHARED_INTS: Locked<[Cell<P>; 1030]> = unsafe { Locked::new([const { Cell::new(null_mut()) }; _]) };

/// Long ints whose place in a container went to a copy with digits. A running instruction may still be borrowing one.
// SAFETY: only code that holds the lock touches it.
static REPLACED: Locked<RefCell<VecDeque<Obj>>> = unsafe { Locked::new(RefCell::new(VecDeque::new())) };

#[inline]
pub fn boxed_int(value: i64) -> Obj {
    let Some(shared) = SHARED_INTS.get(value.wrapping_sub(LEAST_SHARED) as usize) else {
        return Int::small_with_digits(value);
    };
    // SAFETY: the cell is null or holds an immortal int, whose references need no counting.
    unsafe {
        if shared.get().is_null() {
            shared.set(Int::small_with_digits(value).into_word().pointer());
            make_immortal(shared.get());
        }
        Obj::from_pointer(shared.get())
    }
}

/// The object that stands for a number which C code cannot read as it is.
#[inline]
fn boxed(value: &Obj) -> Option<Obj> {
    #[cold]
    fn with_digits(value: &Obj) -> Option<Obj> {
        Int::with_digits(Int::class(), value.int_view()?.to_big().into_owned()).ok()
    }
    match value.word() {
        word if word.is_int() => Some(boxed_int(word.int())),
        word if word.is_float() => Some(Float::boxed(word.float())),
        _ => value.cast::<Int>().filter(|int| !int.has_digits()).and_then(|_| with_digits(value)),
    }
}

#[inline]
fn is_plain(value: &Obj) -> bool {
    value.header().is_some_and(|header| !header.class().has(NEEDS_WORK))
}

type Pending = SmallVec<[Word; 8]>;

/// Exposes the value in a field, but leaves what it holds for later.
#[inline]
unsafe fn expose_field(field: *const Obj, pending: &mut Pending) {
    if is_plain(&*field) {
        return;
    }
    let Some(replacement) = boxed(&*field) else { return pending.push((*field).word()) };
    let old = field.cast_mut().replace(replacement);
    if old.word().is_pointer() {
        let mut replaced = REPLACED.borrow_mut();
        replaced.truncate(1000);
        replaced.push_front(old);
    }
}

unsafe fn expose_contents(container: Word) {
    let mut pending = Pending::new();
    let mut next = Some(container);
    while let Some(word) = next {
        let value = Obj::borrow_word(&word);
        let mut each =
            |first: *const Obj, count: usize| (0..count).for_each(|at| expose_field(first.add(at), &mut pending));
        if let Some(tuple) = value.cast::<Tuple>() {
            if !tracking::set_exposed(value, true) {
                each(items_of(word.pointer()), tuple.len());
            }
        } else if let Some(list) = value.cast::<List>() {
            if !list.is_exposed() {
                list.set_exposed(true);
                each(items_of(word.pointer()), list.len());
            }
        } else if let Some(dict) = value.cast::<Dict>() {
            dict.own_entries();
        } else if let Some(error) = value.cast::<Exception>() {
            let stop_value = value.members().first().filter(|_| error.matches(&exc::StopIteration));
            if let Some(field) = stop_value.filter(|field| field.get().is_some_and(|held| !held.is_a::<Exception>())) {
                each(std::ptr::from_ref(field).cast(), 1);
            }
            pending.extend(error.args.get().map(|args| args.as_obj().word()));
        } else if value.is_a::<Slice>() || value.is_a::<BoundMethod>() {
            each(word.pointer().add(1).cast(), if value.is_a::<Slice>() { 3 } else { 2 });
        } else if let Some(code) = value.cast::<krait_vm::Code>() {
            // These fields are filled at their first use.
            let _ = (code.name(), code.qualname(), code.names(), code.local_names());
        }
        next = pending.pop();
    }
}

/// Where the items of a list or a tuple lie.
pub unsafe fn items_of(sequence: P) -> *mut Obj {
    if class_of(sequence).has(flags::LIST) {
        sequence.byte_add(24).cast::<*mut Obj>().read()
    } else {
        sequence.byte_add(32).cast()
    }
}

/// The items of an exposed list or tuple.
pub unsafe fn pointers_in<'a>(sequence: P) -> &'a [P] {
    std::slice::from_raw_parts(items_of(sequence).cast(), (*sequence.cast::<CVarObject>()).size as usize)
}

/// Exposes the value in a field where it lies, and lends it.
pub unsafe fn expose_in_place(field: *const Obj) -> P {
    let mut pending = Pending::new();
    expose_field(field, &mut pending);
    pending.into_iter().for_each(|container| expose_contents(container));
    field.cast::<P>().read_volatile()
}

/// Exposes a value, and returns its box if it needs one.
#[inline]
fn prepare(value: &Obj) -> Option<Obj> {
    #[inline(never)]
    fn work(value: &Obj) -> Option<Obj> {
        let replacement = boxed(value);
        if replacement.is_none() {
            // SAFETY: the value is alive, and a number and its box are equal wherever one replaces the other.
            unsafe { expose_contents(value.word()) };
        }
        replacement
    }
    if is_plain(value) { None } else { work(value) }
}

#[inline]
pub fn expose(value: Obj) -> Obj {
    prepare(&value).unwrap_or(value)
}

/// A new reference for C code.
#[inline]
pub fn give(value: impl IntoObj) -> P {
    expose(value.into_obj()).into_word().pointer()
}

/// A reference that C code borrows for the length of a call.
pub struct Lent(pub P, pub Option<Obj>);

#[inline]
pub fn lend(value: &Obj) -> Lent {
    let replacement = prepare(value);
    Lent(replacement.as_ref().unwrap_or(value).word().pointer(), replacement)
}

/// Null stands for a missing value.
pub fn lend_optional(value: Option<&Obj>) -> Lent {
    value.map_or(Lent(null_mut(), None), lend)
}

/// A reference that C code lends, exactly as it is.
#[inline]
pub unsafe fn peek(object: P) -> ManuallyDrop<Obj> {
    ManuallyDrop::new(Obj::from_pointer(object))
}

#[inline]
fn unboxed(value: &Obj) -> Option<Obj> {
    let word = match value.exact::<Int>() {
        Some(_) => Word::from_int(value.int_view()?.to_i64()?),
        None => Word::from_float(value.exact_float()?),
    };
    // SAFETY: the word is a number, and owns nothing.
    word.map(|word| unsafe { Obj::from_word(word) })
}

/// The runtime's own reference to something that C code lends.
#[inline]
pub unsafe fn own(object: P) -> Obj {
    let class = (*object.cast::<CObject>()).class;
    if class.is_null() || ((*class).has(flags::TYPE) && !(*object.cast::<CType>()).has(flags::READY)) {
        std::hint::cold_path();
        // CPython readies a class at its first use, and some extensions leave it to that.
        if crate::classes::ready(object.cast()).is_err() {
            return none();
        }
    }
    if (*object.cast::<CObject>()).count == 0 {
        std::hint::cold_path();
        // A destructor has passed its own object, which the end of this reference must not destroy again.
        (*object.cast::<CObject>()).count = 1;
    }
    let value = peek(object);
    unboxed(&value).unwrap_or_else(|| Obj::clone(&value))
}

/// Takes over a reference from C code.
#[inline]
pub unsafe fn take(object: P) -> Obj {
    let value = Obj::from_pointer(object);
    unboxed(&value).unwrap_or(value)
}

/// Unboxes the items of a list, a tuple or a dict that C code has given up altogether.
pub unsafe fn reclaim(value: &Obj, depth: u32) {
    let reclaim_field = |field: *mut Obj| match unboxed(&*field) {
        Some(word) => *field = word,
        None => reclaim(&*field, depth - 1),
    };
    if depth == 0 || !value.is_unique() {
        return;
    }
    let length = match (value.exact::<List>(), value.exact::<Tuple>(), value.exact::<Dict>()) {
        (Some(list), ..) if list.is_exposed() => {
            list.set_exposed(false);
            list.len()
        }
        (_, Some(tuple), _) if tracking::set_exposed(value, false) => tuple.len(),
        (.., Some(dict)) => {
            dict.own_entries();
            let entries = (0..dict.positions()).filter_map(|at| dict.words_at(at));
            return entries.for_each(|words| reclaim_field(words.cast::<Obj>().add(1)));
        }
        _ => return,
    };
    (0..length).for_each(|index| reclaim_field(items_of(value.word().pointer()).add(index)));
}
