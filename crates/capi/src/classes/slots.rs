//! The table that pairs each C slot of a class with the runtime's slots.

use std::mem::offset_of;

use krait_object::class::SlotFn;

use super::inbound::{self, Dispatch};
use super::outbound as out;
use crate::prelude::*;

/// Where a slot lies: the offset of its table's pointer, or zero for the class itself, above its own offset.
pub type Place = u32;

const fn within(table: usize, index: usize) -> Place {
    (table << 16 | (index * 8)) as Place
}

pub const fn number(index: usize) -> Place {
    within(offset_of!(CType, as_number), index)
}

pub const fn sequence(index: usize) -> Place {
    within(offset_of!(CType, as_sequence), index)
}

pub const fn mapping(index: usize) -> Place {
    within(offset_of!(CType, as_mapping), index)
}

pub const fn awaiting(index: usize) -> Place {
    within(offset_of!(CType, as_async), index)
}

pub const fn buffer(index: usize) -> Place {
    within(offset_of!(CType, as_buffer), index)
}

macro_rules! field {
    ($field:ident) => {
        std::mem::offset_of!(CType, $field) as u32
    };
}
pub(super) use field;

pub const SEQUENCE_LENGTH: Place = sequence(0);
pub const SEQUENCE_ITEM: Place = sequence(3);
pub const SEQUENCE_STORE: Place = sequence(5);
pub const MAPPING_LENGTH: Place = mapping(0);
pub const MAPPING_ITEM: Place = mapping(1);
pub const GET_BUFFER: Place = buffer(0);
pub const RELEASE_BUFFER: Place = buffer(1);

impl CType {
    /// Where a slot lies, unless the class lacks its table.
    #[inline]
    pub fn place(&self, at: Place) -> Option<*mut Function> {
        let start = match at as usize >> 16 {
            0 => self.pointer().cast(),
            // SAFETY: the place's table is a field of the class.
            table => unsafe { self.pointer().byte_add(table).cast::<*mut Function>().read() },
        };
        (!start.is_null()).then(|| start.wrapping_byte_add(at as usize & 0xffff))
    }

    #[inline]
    pub fn slot(&self, at: Place) -> Function {
        // SAFETY: a place lies in the class or in one of its tables.
        self.place(at).map_or(0, |place| unsafe { place.read() })
    }

    /// Fills a slot, and makes its table if need be.
    pub fn set_slot(&mut self, at: Place, function: Function) {
        // SAFETY: a place lies in the class or in one of its tables, and a new table is never freed.
        unsafe {
            if self.place(at).is_none() && function != 0 {
                let length = if at >> 16 == number(0) >> 16 { 36 } else { 10 };
                let table = std::ptr::from_mut(self).byte_add(at as usize >> 16).cast::<*mut Function>();
                table.write(vec![0; length].leak().as_mut_ptr());
            }
            if let Some(place) = self.place(at).filter(|place| place.read() != function) {
                place.write(function);
            }
        }
    }
}

/// The signature of a C slot, and how it stands for one or two special methods.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unary,
    Binary,
    /// An operator and its reflection.
    Operator,
    Power,
    PowerInPlace,
    Concat,
    Repeat,
    Item,
    StoreItem,
    /// Assigns, or deletes if the value is null.
    Store,
    GetAttribute,
    /// These two take the name as a C string.
    GetNamed,
    StoreNamed,
    Get,
    Truth,
    Length,
    Hash,
    Contains,
    Next,
    Compare,
    Call,
    Init,
    New,
    Finalize,
}

pub struct Entry {
    pub at: Place,
    pub kind: Kind,
    /// The runtime's slots, each with the function that calls this C slot for it.
    pub slots: &'static [(Slot, SlotFn)],
    /// For each `Dispatch`, the function that lets C code call the runtime's slots.
    trampolines: [*const (); 3],
}

// SAFETY: an entry is constant, and points only at functions.
unsafe impl Sync for Entry {}

impl Entry {
    pub fn trampoline(&self, dispatch: Dispatch) -> Function {
        self.trampolines[dispatch as usize] as Function
    }

    /// The special methods that the C slot implements, each with its position in `slots`.
    pub fn names(&self) -> impl Iterator<Item = (&'static Ref<Str>, usize)> + use<> {
        let names: smallvec::SmallVec<[_; 6]> = match self.slots[0].0 {
            Slot::Compare => CompareOp::ALL.iter().map(|op| op.method_name()).collect(),
            Slot::Concat => [name!("__add__")].into_iter().collect(),
            Slot::Repeat => [name!("__mul__"), name!("__rmul__")].into_iter().collect(),
            Slot::IConcat => [name!("__iadd__")].into_iter().collect(),
            Slot::IRepeat => [name!("__imul__")].into_iter().collect(),
            _ => self.slots.iter().map(|(slot, _)| slot.python_name()).collect(),
        };
        names.into_iter().zip(0..)
    }

    /// Whether a special method of this name bears on the C slot.
    pub fn concerns(&self, name: &Ref<Str>) -> bool {
        (self.kind == Kind::GetAttribute && name.eq_str("__getattr__")) || self.names().any(|(own, _)| own.equals(name))
    }
}

/// Each line gives the kind, the place, the trampoline, and the runtime's slots with their functions.
macro_rules! entries {
    ($($kind:ident $at:expr, $trampoline:ident: $first:ident $shape:ident($function:ident)
        $(, $second:ident $second_shape:ident($second_function:ident))?;)*) => {
        &[$({
            const AT: Place = $at;
            const SLOT: u8 = Slot::$first as u8;
            Entry {
                at: AT,
                kind: Kind::$kind,
                slots: &[
                    (Slot::$first, SlotFn::$shape(out::$function::<AT>)),
                    $((Slot::$second, SlotFn::$second_shape(out::$second_function::<AT>)),)?
                ],
                trampolines: [
                    inbound::$trampoline::<0, SLOT> as _,
                    inbound::$trampoline::<1, SLOT> as _,
                    inbound::$trampoline::<2, SLOT> as _,
                ],
            }
        }),*]
    };
}

macro_rules! table {
    (unary: $($unary:ident $unary_at:expr),*; operators: $($operator:ident $reflected:ident $index:literal),*;
        in_place: $($in_place:ident $in_place_index:literal),*; $($rest:tt)*) => {
        entries! {
            $(Unary $unary_at, unary: $unary Unary(unary);)*
            $(Operator number($index), operator: $operator Binary(binary), $reflected Binary(reflected);)*
            $(Binary number($in_place_index), binary: $in_place Binary(binary);)*
            $($rest)*
        }
    };
}

/// Where two C slots stand for one special method, the earlier wins.
pub static ENTRIES: &[Entry] = table! {
    unary: Repr field!(repr), Str field!(str), Iter field!(iter), Neg number(6), Pos number(7), Abs number(8),
        Invert number(10), Int number(16), Float number(18), Index number(33), Await awaiting(0), AIter awaiting(1),
        ANext awaiting(2);
    operators: Add RAdd 0, Sub RSub 1, Mul RMul 2, Mod RMod 3, DivMod RDivMod 4, LShift RLShift 11, RShift RRShift 12,
        And RAnd 13, Xor RXor 14, Or ROr 15, FloorDiv RFloorDiv 29, TrueDiv RTrueDiv 30, MatMul RMatMul 34;
    in_place: IAdd 19, ISub 20, IMul 21, IMod 22, ILShift 24, IRShift 25, IAnd 26, IXor 27, IOr 28, IFloorDiv 31,
        ITrueDiv 32, IMatMul 35;
    Power number(5), power: Pow Ternary(ternary), RPow Ternary(reflected_power);
    PowerInPlace number(23), binary: IPow Binary(power_in_place);
    Truth number(9), truth: Bool Bool(truth);
    Length SEQUENCE_LENGTH, length: Len Len(length);
    Length MAPPING_LENGTH, length: Len Len(length);
    Binary MAPPING_ITEM, binary: GetItem Binary(binary);
    Store mapping(2), assign: SetItem Ternary(assign), DelItem Binary(delete);
    Item SEQUENCE_ITEM, indexed: GetItem Binary(item);
    StoreItem SEQUENCE_STORE, assign_indexed: SetItem Ternary(assign_item), DelItem Binary(delete_item);
    Concat sequence(1), binary: Concat Binary(binary);
    Concat sequence(8), binary: IConcat Binary(binary);
    Repeat sequence(2), indexed: Repeat Binary(repeat);
    Repeat sequence(9), indexed: IRepeat Binary(repeat);
    Contains sequence(7), contains: Contains Contains(contains);
    GetAttribute field!(getattro), attribute: GetAttribute Binary(binary);
    Store field!(setattro), assign: SetAttr Ternary(assign), DelAttr Binary(delete);
    GetNamed field!(getattr), attribute: GetAttribute Binary(get_named);
    StoreNamed field!(setattr), assign: SetAttr Ternary(assign_named), DelAttr Binary(delete_named);
    Get field!(get), bind: Get Get(bind);
    Store field!(set), assign: Set Ternary(assign), Delete Binary(delete);
    Hash field!(hash), hash: Hash Hash(hash);
    Compare field!(compare), compare: Compare Compare(compare);
    Next field!(next), next: Next Next(next);
    Call field!(call), call: Call Call(call);
    Init field!(init), initialize: Init Call(initialize);
    New field!(new), construct: New Call(construct);
    Finalize field!(finalize), finalize: Del Unary(finalize);
};
