//! Comparison, truth and hashing.

use std::cmp::Ordering;

use krait_numeric::hash::{hash_f64, hash_i64};

use crate::prelude::*;

/// In the order of CPython's `Py_LT` to `Py_GE`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum CompareOp {
    Lt,
    Le,
    Eq,
    Ne,
    Gt,
    Ge,
}

impl CompareOp {
    pub const ALL: [Self; 6] = [Self::Lt, Self::Le, Self::Eq, Self::Ne, Self::Gt, Self::Ge];

    /// The operator that gives the same answer with the operands exchanged.
    pub const fn swapped(self) -> Self {
        [Self::Gt, Self::Ge, Self::Eq, Self::Ne, Self::Lt, Self::Le][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["<", "<=", "==", "!=", ">", ">="][self as usize]
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    pub fn method_name(self) -> &'static Ref<Str> {
        match self {
            Self::Lt => name!("__lt__"),
            Self::Le => name!("__le__"),
            Self::Eq => name!("__eq__"),
            Self::Ne => name!("__ne__"),
            Self::Gt => name!("__gt__"),
            Self::Ge => name!("__ge__"),
        }
    }

    #[inline(always)]
    pub fn apply<T: PartialOrd>(self, left: T, right: T) -> bool {
        match self {
            Self::Lt => left < right,
            Self::Le => left <= right,
            Self::Eq => left == right,
            Self::Ne => left != right,
            Self::Gt => left > right,
            Self::Ge => left >= right,
        }
    }

    /// Whether the operator holds for operands in this order; `None` is for NaN.
    #[inline(always)]
    pub fn holds(self, order: impl Into<Option<Ordering>>) -> bool {
        order.into().map_or(self == Self::Ne, |order| self.apply(order, Ordering::Equal))
    }
}

impl Obj {
    /// `self < other` and the like.
    pub fn rich_compare(&self, other: &Self, op: CompareOp) -> PyResult<Self> {
        thread().check_stack()?;
        let (left, right) = (self.class(), other.class());
        let right_first = !left.is(right) && right.is_subclass(left);
        self.compare_in_turn(other, op, &[right_first, !right_first])
    }

    /// The rest of a comparison, once this object's own method, which came first, has declined it.
    pub fn after_declining_comparison(&self, other: &Self, op: CompareOp) -> PyResult<Self> {
        self.compare_in_turn(other, op, &[true])
    }

    #[inline(always)]
    fn compare_in_turn(&self, other: &Self, op: CompareOp, turns: &[bool]) -> PyResult<Self> {
        let (left, right) = (self.class(), other.class());
        for &swaps in turns {
            let (this, other, op) = if swaps { (other, self, op.swapped()) } else { (self, other, op) };
            if let Some(compare) = this.class().slots().compare() {
                let result = compare(this, other, op)?;
                if !result.is_not_implemented() {
                    return Ok(result);
                }
            }
        }
        if op.is_equality() {
            return Ok(Self::bool(self.is(other) == (op == CompareOp::Eq)));
        }
        Err(type_error!(
            "'{}' not supported between instances of '{}' and '{}'",
            op.symbol(),
            left.name(),
            right.name()
        ))
    }

    /// The truth of a comparison.
    #[inline]
    pub fn compare(&self, other: &Self, op: CompareOp) -> PyResult<bool> {
        let (left, right) = (self.word(), other.word());
        if left.is_int() && right.is_int() {
            return Ok(op.apply(left.int(), right.int()));
        }
        if left.is_float() && right.is_float() {
            return Ok(op.apply(left.float(), right.float()));
        }
        if let Some((left, right)) = self.exact::<Str>().zip(other.exact::<Str>()) {
            return Ok(op.holds(left.text().cmp(&right.text())));
        }
        self.order_as_tuples(other).map_or_else(|| self.rich_compare(other, op)?.is_true(), |order| Ok(op.holds(order)))
    }

    /// The order of two exact tuples, if numbers or strings settle it: what sorting and priority queues mostly meet.
    #[inline]
    pub fn order_as_tuples(&self, other: &Self) -> Option<Ordering> {
        let (left, right) = (self.exact::<Tuple>()?, other.exact::<Tuple>()?);
        for (left, right) in left.iter().zip(right.iter()) {
            let order = match (left.word(), right.word()) {
                (a, b) if a == b => continue,
                (a, b) if a.is_int() && b.is_int() => a.int().cmp(&b.int()),
                (a, b) if a.is_float() && b.is_float() => a.float().partial_cmp(&b.float())?,
                _ => left.order_as_objects(right)?,
            };
            if order.is_ne() {
                return Some(order);
            }
        }
        Some(left.len().cmp(&right.len()))
    }

    #[inline(never)]
    fn order_as_objects(&self, other: &Self) -> Option<Ordering> {
        match (self.exact::<Str>(), other.exact::<Str>()) {
            (Some(left), Some(right)) => Some(left.text().cmp(&right.text())),
            _ => Some(self.as_bool()?.cmp(&other.as_bool()?)),
        }
    }

    /// Equality as containers test it: an object equals itself.
    #[inline(always)]
    pub fn equals(&self, other: &Self) -> PyResult<bool> {
        if self.is(other) {
            return Ok(true);
        }
        if self.word().is_int() && other.word().is_int() { Ok(false) } else { self.equals_another(other) }
    }

    /// Whether two distinct values are equal, if neither has parts and their classes make that plain.
    #[inline(always)]
    fn equals_as_scalar(&self, other: &Self) -> Option<bool> {
        if let Some((left, right)) = self.exact::<Str>().zip(other.exact::<Str>()) {
            return Some(left.equals(right));
        }
        if let Some((left, right)) = self.exact::<Bytes>().zip(other.exact::<Bytes>()) {
            return Some(krait_text::words::same(left, right));
        }
        if self.word().is_float() && other.word().is_float() {
            return Some(self.word().float() == other.word().float());
        }
        let is_atom =
            |value: &Self| value.word().is_int() || value.exact::<Str>().is_some() || value.is_plain_identity();
        (is_atom(self) && is_atom(other)).then_some(false)
    }

    /// The same, and also for tuples of such values: what most keys are. This runs no Python code.
    #[inline(always)]
    pub(crate) fn equals_as_key(&self, other: &Self) -> Option<bool> {
        self.equals_within(other, 8)
    }

    #[inline(never)]
    fn equals_within(&self, other: &Self, depth: u32) -> Option<bool> {
        let Some((left, right)) = self.as_plain_tuple().zip(other.as_plain_tuple()) else {
            return self.equals_as_scalar(other);
        };
        let depth = depth.checked_sub(1)?;
        for (left, right) in left.iter().zip(right.iter()) {
            if !left.is(right) && !left.equals_within(right, depth)? {
                return Some(false);
            }
        }
        Some(left.len() == right.len())
    }

    fn equals_another(&self, other: &Self) -> PyResult<bool> {
        if let Some((left, right)) = self.as_plain_tuple().zip(other.as_plain_tuple()) {
            thread().check_stack()?;
            for (left, right) in left.iter().zip(right.iter()) {
                if !left.equals(right)? {
                    return Ok(false);
                }
            }
            return Ok(left.len() == right.len());
        }
        self.equals_as_scalar(other).map_or_else(|| self.compare_for_equality(other), Ok)
    }

    #[inline(never)]
    fn compare_for_equality(&self, other: &Self) -> PyResult<bool> {
        self.compare(other, CompareOp::Eq)
    }

    /// The tuple, if it compares as one.
    #[inline(always)]
    fn as_plain_tuple(&self) -> Option<&Tuple> {
        let (class, plain) = (self.header()?.class(), Tuple::static_type().unprepared());
        let is_plain = class.is(plain)
            || (class.has(crate::class::flags::TUPLE)
                && class.slots().same(plain.slots(), crate::class::Slot::Compare));
        // SAFETY: the class is `tuple` or a subclass.
        is_plain.then(|| &**unsafe { self.cast_unchecked::<Tuple>() })
    }

    /// Whether the object compares as `object` does, and so equals nothing else of that kind.
    #[inline(always)]
    pub fn is_plain_identity(&self) -> bool {
        let plain = Object::static_type().unprepared().slots();
        self.header().is_some_and(|header| header.class().slots().same(plain, crate::class::Slot::Compare))
    }

    /// `bool(self)`.
    #[inline]
    pub fn is_true(&self) -> PyResult<bool> {
        self.as_bool().map_or_else(|| self.truth_by_class(), Ok)
    }

    fn truth_by_class(&self) -> PyResult<bool> {
        let slots = self.class().slots();
        match (slots.bool(), slots.len()) {
            (Some(truth), _) => truth(self),
            (None, Some(length)) => Ok(length(self)? != 0),
            (None, None) => Ok(true),
        }
    }

    /// The hash, if it is at hand without a call.
    #[inline(always)]
    pub fn ready_hash(&self) -> Option<i64> {
        match (self.tagged_int(), self.exact::<Str>()) {
            (Some(value), _) => Some(hash_i64(value)),
            (_, Some(string)) => string.known_hash(),
            _ if let Some(tuple) = self.exact::<Tuple>() => tuple.known_hash(),
            _ => {
                let slots = self.header()?.class().slots();
                slots
                    .same(Object::static_type().unprepared().slots(), crate::class::Slot::Hash)
                    .then(|| self.identity_hash())
            }
        }
    }

    /// `hash(self)`.
    #[inline(always)]
    pub fn hash(&self) -> PyResult<i64> {
        match (self.tagged_int(), self.exact::<Str>()) {
            (Some(value), _) => Ok(hash_i64(value)),
            (_, Some(string)) => Ok(string.hash()),
            _ => self.hash_by_class(),
        }
    }

    fn hash_by_class(&self) -> PyResult<i64> {
        if self.word().is_float() {
            return Ok(hash_f64(self.word().float()));
        }
        if let Some(tuple) = self.exact::<Tuple>() {
            return tuple.hash();
        }
        self.class().slots().hash().ok_or_else(|| type_error!("unhashable type: '{}'", self.class().name()))?(self)
    }

    #[inline(always)]
    pub fn identity_hash(&self) -> i64 {
        (self.id() >> 3) as i64
    }

    /// Rewords a `TypeError` from hashing this object as a "dict key" or a "set element".
    #[cold]
    pub fn explain_unhashable(&self, error: Exc, role: &str) -> Exc {
        match error.as_obj().str() {
            Ok(reason) if error.as_obj().class().is(exc::TypeError.class()) => {
                type_error!("cannot use '{}' as a {role} ({reason})", self.class().full_name())
            }
            _ => error,
        }
    }
}
