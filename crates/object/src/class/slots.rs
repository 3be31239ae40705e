//! Slots: for each special method, the function that implements it for a class.
//!
//! Invariant: a slot holds a function of the kind that the table below gives it.

use std::cell::Cell;

use crate::native::NativeFn;
use crate::prelude::*;

pub type UnaryFn = fn(&Obj) -> PyResult<Obj>;
pub type BinaryFn = fn(&Obj, &Obj) -> PyResult<Obj>;
pub type TernaryFn = fn(&Obj, &Obj, &Obj) -> PyResult<Obj>;
/// Takes the descriptor, the instance and the class.
pub type GetFn = fn(&Obj, Option<&Obj>, Option<&Obj>) -> PyResult<Obj>;
pub type LenFn = fn(&Obj) -> PyResult<usize>;
pub type HashFn = fn(&Obj) -> PyResult<i64>;
pub type BoolFn = fn(&Obj) -> PyResult<bool>;
pub type ContainsFn = fn(&Obj, &Obj) -> PyResult<bool>;
/// `None` means exhausted, and so does a `StopIteration` error, which can carry a value.
pub type NextFn = fn(&Obj) -> PyResult<Option<Obj>>;
pub type CompareFn = fn(&Obj, &Obj, CompareOp) -> PyResult<Obj>;
pub type CallFn = NativeFn;

macro_rules! slot_functions {
    ($($kind:ident($function:ty)),*) => {
        #[derive(Clone, Copy)]
        pub enum SlotFn { $($kind($function)),* }

        impl SlotFn {
            fn address(self) -> usize {
                match self { $(Self::$kind(function) => function as usize),* }
            }
        }
    };
}

slot_functions!(
    Unary(UnaryFn),
    Binary(BinaryFn),
    Ternary(TernaryFn),
    Get(GetFn),
    Len(LenFn),
    Hash(HashFn),
    Bool(BoolFn),
    Contains(ContainsFn),
    Next(NextFn),
    Compare(CompareFn),
    Call(CallFn)
);

macro_rules! slots {
    ($($kind:ident($function:ty): $($slot:ident $($getter:ident)? = $name:literal),*;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(u8)]
        pub enum Slot { $($($slot,)*)* }

        impl Slot {
            pub const ALL: &[Self] = &[$($(Self::$slot,)*)*];
            const NAMES: &[&str] = &[$($($name,)*)*];

            /// The slot of the special method with this name.
            #[allow(unreachable_patterns, reason = "the first arms take names out of the table")]
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    "__lt__" | "__le__" | "__eq__" | "__ne__" | "__gt__" | "__ge__" => Some(Self::Compare),
                    "__richcmp__" | "__concat__" | "__repeat__" | "__iconcat__" | "__irepeat__" => None,
                    $($($name => Some(Self::$slot),)*)*
                    _ => None,
                }
            }

            fn accepts(self, function: SlotFn) -> bool {
                match self { $($(Self::$slot)|* => matches!(function, SlotFn::$kind(_)),)* }
            }
        }

        impl Slots {
            $($($(
                #[inline(always)]
                #[allow(clippy::new_ret_no_self, clippy::wrong_self_convention, clippy::len_without_is_empty)]
                pub fn $getter(&self) -> Option<$function> {
                    // SAFETY: by the invariant, this slot is null or holds this kind of function.
                    unsafe { std::mem::transmute::<usize, Option<$function>>(self.address(Slot::$slot)) }
                }
            )?)*)*
        }
    };
}

// The three runs of operators keep the order of `BinaryOp`.
slots! {
    Unary(UnaryFn): Repr repr = "__repr__", Str str = "__str__", Iter iter = "__iter__", Neg neg = "__neg__",
        Pos pos = "__pos__", Abs abs = "__abs__", Invert invert = "__invert__", Int int = "__int__",
        Float float = "__float__", Index index = "__index__", Await await_ = "__await__", AIter aiter = "__aiter__",
        ANext anext = "__anext__", Del del = "__del__";
    Binary(BinaryFn): Add = "__add__", And = "__and__", FloorDiv = "__floordiv__", LShift = "__lshift__",
        MatMul = "__matmul__", Mul = "__mul__", Mod = "__mod__", Or = "__or__", DivMod = "__divmod__",
        RShift = "__rshift__", Sub = "__sub__", TrueDiv = "__truediv__", Xor = "__xor__",
        RAdd = "__radd__", RAnd = "__rand__", RFloorDiv = "__rfloordiv__", RLShift = "__rlshift__",
        RMatMul = "__rmatmul__", RMul = "__rmul__", RMod = "__rmod__", ROr = "__ror__", RDivMod = "__rdivmod__",
        RRShift = "__rrshift__", RSub = "__rsub__", RTrueDiv = "__rtruediv__", RXor = "__rxor__",
        IAdd = "__iadd__", IAnd = "__iand__", IFloorDiv = "__ifloordiv__", ILShift = "__ilshift__",
        IMatMul = "__imatmul__", IMul = "__imul__", IMod = "__imod__", IOr = "__ior__", IPow = "__ipow__",
        IRShift = "__irshift__", ISub = "__isub__", ITrueDiv = "__itruediv__", IXor = "__ixor__",
        Concat concat = "__concat__", Repeat repeat = "__repeat__", IConcat iconcat = "__iconcat__",
        IRepeat irepeat = "__irepeat__", GetItem get_item = "__getitem__", DelItem del_item = "__delitem__",
        GetAttribute get_attribute = "__getattribute__", GetAttr get_attr = "__getattr__",
        DelAttr del_attr = "__delattr__", Delete delete = "__delete__";
    Ternary(TernaryFn): SetItem set_item = "__setitem__", SetAttr set_attr = "__setattr__", Set set_ = "__set__",
        Pow pow = "__pow__", RPow rpow = "__rpow__";
    Get(GetFn): Get get = "__get__";
    Len(LenFn): Len len = "__len__";
    Hash(HashFn): Hash hash = "__hash__";
    Bool(BoolFn): Bool bool = "__bool__";
    Contains(ContainsFn): Contains contains = "__contains__";
    Next(NextFn): Next next = "__next__";
    Compare(CompareFn): Compare compare = "__richcmp__";
    Call(CallFn): Call call = "__call__", Init init = "__init__", New new = "__new__";
}

impl Slot {
    /// The slot that a Rust function of this name fills.
    pub const fn defined_by(name: &str) -> Self {
        let mut index = 0;
        while !Self::NAMES[index].as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            index += 1;
        }
        Self::ALL[index]
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The slot that lies `steps` further in the table.
    #[inline(always)]
    pub fn plus(self, steps: u8) -> Self {
        Self::ALL[usize::from(self as u8 + steps)]
    }
}

#[derive(Clone)]
pub struct Slots([Cell<usize>; Slot::ALL.len()]);

impl Default for Slots {
    fn default() -> Self {
        Self([const { Cell::new(0) }; _])
    }
}

impl Slots {
    #[inline(always)]
    fn address(&self, slot: Slot) -> usize {
        self.0[slot as usize].get()
    }

    #[inline(always)]
    pub fn has(&self, slot: Slot) -> bool {
        self.address(slot) != 0
    }

    /// Whether both classes implement a slot with the same function.
    #[inline(always)]
    pub fn same(&self, other: &Self, slot: Slot) -> bool {
        self.address(slot) == other.address(slot)
    }

    /// The function of an operator's slot.
    #[inline(always)]
    pub fn operator(&self, slot: Slot) -> Option<BinaryFn> {
        let is_operator = (Slot::Add as u8..=Slot::IXor as u8).contains(&(slot as u8));
        // SAFETY: by the invariant, these slots are null or hold binary functions.
        is_operator.then(|| unsafe { std::mem::transmute::<usize, Option<BinaryFn>>(self.address(slot)) })?
    }

    pub fn set(&self, slot: Slot, function: Option<SlotFn>) {
        self.0[slot as usize].set(function.filter(|&function| slot.accepts(function)).map_or(0, SlotFn::address));
    }

    pub fn inherit(&self, base: &Self, slot: Slot) {
        self.0[slot as usize].set(base.address(slot));
    }
}
