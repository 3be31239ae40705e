//! Operators, and conversion to integers and floats.

use crate::class::{Slot, flags};
use crate::prelude::*;
use crate::types::ExceptionClass;

/// In the order of the `BINARY_OP` instruction's argument.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum BinaryOp {
    Add,
    And,
    FloorDiv,
    LShift,
    MatMul,
    Mul,
    Mod,
    Or,
    Pow,
    RShift,
    Sub,
    TrueDiv,
    Xor,
}

impl BinaryOp {
    pub const ALL: [Self; 13] = {
        use BinaryOp::*;
        [Add, And, FloorDiv, LShift, MatMul, Mul, Mod, Or, Pow, RShift, Sub, TrueDiv, Xor]
    };

    pub fn symbol(self) -> &'static str {
        ["+", "&", "//", "<<", "@", "*", "%", "|", "**", ">>", "-", "/", "^"][self as usize]
    }
}

type Power = fn(&Obj, &Obj, &Obj) -> PyResult<Obj>;

/// The last resort of `pow` with three arguments. No special method asks the modulus, so its native class sets this.
#[derive(Default)]
pub struct PowerByModulus(pub std::cell::Cell<Option<Power>>);

#[inline(always)]
fn handled(result: Obj) -> Option<Obj> {
    (!result.is_not_implemented()).then_some(result)
}

/// Offers an operation to both operands, a subclass that overrides the reflected method first.
#[inline(always)]
fn dispatch(
    left: &Obj,
    right: &Obj,
    reflected: Slot,
    mut attempt: impl FnMut(bool) -> PyResult<Option<Obj>>,
) -> PyResult<Option<Obj>> {
    let (left, right) = (left.class(), right.class());
    if left.is(right) {
        return attempt(false);
    }
    let overrides = || {
        let method = |class: &Type| class.lookup(reflected.python_name()).map(|method| method.word());
        right.is_subclass(left) && method(right) != method(left)
    };
    // Among the builtin classes, only those that extend `dict` need to go first.
    let right_first =
        right.has(flags::HEAP_TYPE | flags::DICT | flags::FOREIGN) && right.slots().has(reflected) && overrides();
    attempt(right_first)?.map_or_else(|| attempt(!right_first), |result| Ok(Some(result)))
}

#[cold]
fn unsupported(symbol: &str, left: &Obj, right: &Obj) -> Exc {
    type_error!("unsupported operand type(s) for {symbol}: '{}' and '{}'", left.class().name(), right.class().name())
}

impl Obj {
    #[inline(always)]
    fn try_slots(&self, other: &Self, forward: Slot, reflected: Slot) -> PyResult<Option<Self>> {
        dispatch(self, other, reflected, |swap| {
            let (this, other, slot) = if swap { (other, self, reflected) } else { (self, other, forward) };
            this.class().slots().operator(slot).map_or(Ok(None), |function| function(this, other).map(handled))
        })
    }

    #[inline(never)]
    fn try_power(&self, other: &Self, modulus: &Self) -> PyResult<Option<Self>> {
        dispatch(self, other, Slot::RPow, |swap| {
            let (this, other, function) = if swap {
                (other, self, other.class().slots().rpow())
            } else {
                (self, other, self.class().slots().pow())
            };
            function.map_or(Ok(None), |function| function(this, other, modulus).map(handled))
        })
    }

    fn operate(&self, other: &Self, op: BinaryOp, in_place: bool) -> PyResult<Self> {
        let slots = self.class().slots();
        if in_place
            && let Some(function) = slots.operator(Slot::IAdd.plus(op as u8))
            && let Some(result) = handled(function(self, other)?)
        {
            return Ok(result);
        }
        let result = match op {
            BinaryOp::Pow => self.try_power(other, &none())?,
            _ => self.try_slots(other, Slot::Add.plus(op as u8), Slot::RAdd.plus(op as u8))?,
        };
        if let Some(result) = result {
            return Ok(result);
        }
        self.operate_on_sequence(other, op, in_place)
    }

    /// The rest of an operator, once this object's own method, which came first, has declined it.
    pub fn after_declining(&self, op: BinaryOp, other: &Self, in_place: bool) -> PyResult<Self> {
        let reflected =
            other.class().slots().operator(Slot::RAdd.plus(op as u8)).filter(|_| !self.class().is(other.class()));
        let result = reflected.map(|function| function(other, self)).transpose()?.and_then(handled);
        result.map_or_else(|| self.operate_on_sequence(other, op, in_place), Ok)
    }

    #[inline(always)]
    fn operate_on_sequence(&self, other: &Self, op: BinaryOp, in_place: bool) -> PyResult<Self> {
        let slots = self.class().slots();
        let repeat =
            |function: fn(&Self, &Self) -> PyResult<Self>, sequence: &Self, count: &Self| match count.has_index() {
                true => function(sequence, count),
                false => Err(type_error!("can't multiply sequence by non-int of type '{}'", count.class().name())),
            };
        match op {
            BinaryOp::Add if let Some(concat) = slots.iconcat().filter(|_| in_place).or(slots.concat()) => {
                concat(self, other)
            }
            BinaryOp::Mul if let Some(function) = slots.irepeat().filter(|_| in_place).or(slots.repeat()) => {
                repeat(function, self, other)
            }
            BinaryOp::Mul if let Some(function) = other.class().slots().repeat() => repeat(function, other, self),
            _ if in_place => Err(unsupported(&format!("{}=", op.symbol()), self, other)),
            BinaryOp::Pow => Err(unsupported("** or pow()", self, other)),
            _ => Err(unsupported(op.symbol(), self, other)),
        }
    }

    /// `self + other` and the like.
    #[inline]
    pub fn binary(&self, op: BinaryOp, other: &Self) -> PyResult<Self> {
        self.operate(other, op, false)
    }

    /// `self += other` and the like.
    #[inline]
    pub fn in_place(&self, op: BinaryOp, other: &Self) -> PyResult<Self> {
        self.operate(other, op, true)
    }

    pub fn divmod(&self, other: &Self) -> PyResult<Self> {
        self.try_slots(other, Slot::DivMod, Slot::RDivMod)?.ok_or_else(|| unsupported("divmod()", self, other))
    }

    /// `pow(self, exponent, modulus)`.
    pub fn power(&self, exponent: &Self, modulus: &Self) -> PyResult<Self> {
        if modulus.is_none() {
            return self.binary(BinaryOp::Pow, exponent);
        }
        let result = self.try_power(exponent, modulus)?;
        let result = match (result, interpreter().state::<PowerByModulus>().0.get()) {
            (None, Some(power)) => handled(power(self, exponent, modulus)?),
            (result, _) => result,
        };
        result.ok_or_else(|| {
            let [base, exponent, modulus] = [self, exponent, modulus].map(|operand| operand.class().name());
            type_error!("unsupported operand type(s) for ** or pow(): '{base}', '{exponent}', '{modulus}'")
        })
    }

    fn unary(&self, function: Option<fn(&Self) -> PyResult<Self>>, operation: &str) -> PyResult<Self> {
        function.ok_or_else(|| type_error!("bad operand type for {operation}: '{}'", self.class().name()))?(self)
    }

    pub fn negative(&self) -> PyResult<Self> {
        self.unary(self.class().slots().neg(), "unary -")
    }

    pub fn positive(&self) -> PyResult<Self> {
        self.unary(self.class().slots().pos(), "unary +")
    }

    pub fn invert(&self) -> PyResult<Self> {
        self.unary(self.class().slots().invert(), "unary ~")
    }

    pub fn absolute(&self) -> PyResult<Self> {
        self.unary(self.class().slots().abs(), "abs()")
    }

    #[inline]
    pub fn has_index(&self) -> bool {
        self.word().is_int() || self.class().slots().has(Slot::Index)
    }

    /// `operator.index(self)`: an exact int.
    #[inline]
    pub fn to_index(&self) -> PyResult<Self> {
        if self.word().is_int() { Ok(self.clone()) } else { self.index_by_class() }
    }

    fn index_by_class(&self) -> PyResult<Self> {
        if let Some(value) = self.int_view() {
            return Ok(if self.exact::<Int>().is_some() && value.to_i64().is_none() {
                self.clone()
            } else {
                value.to_obj()
            });
        }
        let refuse = || type_error!("'{}' object cannot be interpreted as an integer", self.class().name());
        self.class().slots().index().ok_or_else(refuse)?(self)?.exact_int_from("__index__")
    }

    /// Checks what `__index__` or `__int__` returned, and makes it an exact int.
    pub fn exact_int_from(self, method: &str) -> PyResult<Self> {
        let complaint = || format!("{method} returned non-int (type {})", self.class().name());
        let value = self.int_view().ok_or_else(|| exc::TypeError.with(complaint()))?;
        if self.class().is_exactly::<Int>() {
            return Ok(self);
        }
        warn_of_subclass(&complaint(), "int")?;
        Ok(value.to_obj())
    }

    /// Through `__index__`; a value that does not fit raises `overflow`.
    #[inline]
    pub fn to_size(&self, overflow: &'static ExceptionClass) -> PyResult<isize> {
        let value = self.tagged_int().map_or_else(
            || Ok::<_, Exc>(self.to_index()?.int_view().and_then(IntView::to_i64)),
            |value| Ok(Some(value)),
        )?;
        value
            .map(|value| value as isize)
            .ok_or_else(|| overflow.with(format!("cannot fit '{}' into an index-sized integer", self.class().name())))
    }

    /// Through `__index__`; a value that does not fit becomes the nearest that does.
    #[inline]
    pub fn to_clamped(&self) -> PyResult<isize> {
        Ok(self.to_index()?.int_view().map_or(0, IntView::clamped) as isize)
    }

    /// Through `__float__` or `__index__`.
    #[inline]
    pub fn to_f64(&self) -> PyResult<f64> {
        match self.tagged_int() {
            Some(value) => Ok(value as f64),
            None => self.float_value().map_or_else(|| self.float_by_class(), Ok),
        }
    }

    /// Calls `__float__`, even on a subclass of float, or else `__index__`.
    pub fn float_by_class(&self) -> PyResult<f64> {
        let class = self.class();
        let Some(convert) = class.slots().float() else {
            return match self.has_index() {
                true => self.to_index()?.parse::<IntView>()?.to_f64(),
                false => Err(type_error!("must be real number, not {}", class.name())),
            };
        };
        let result = convert(self)?;
        let complaint = || format!("{}.__float__ returned non-float (type {})", class.name(), result.class().name());
        let value = result.float_value().ok_or_else(|| exc::TypeError.with(complaint()))?;
        if result.exact_float().is_none() {
            warn_of_subclass(&complaint(), "float")?;
        }
        Ok(value)
    }
}

/// Warns that a conversion method returned an instance of a subclass of `class`.
pub fn warn_of_subclass(complaint: &str, class: &str) -> PyResult<()> {
    let advice = format!("The ability to return an instance of a strict subclass of {class} is deprecated");
    interpreter().warn(
        &exc::DeprecationWarning,
        &format!("{complaint}.  {advice}, and may be removed in a future version of Python."),
    )
}
