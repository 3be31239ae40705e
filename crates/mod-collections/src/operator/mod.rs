//! `_operator`: Python's operators as functions.

mod getters;

use krait_builtins_containers::sequence::{count_of, index_of};
use krait_object::prelude::*;
use krait_object::types::Buffer;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<getters::AttrGetter>()?;
    module.add_class::<getters::ItemGetter>()?;
    module.add_class::<getters::MethodCaller>()?;
    module.add_functions::<Operators>()?;
    module.add_functions::<Operations>()
}

macro_rules! operators {
    ($($name:ident = $method:ident($op:expr), $doc:tt;)*) => {
        #[py_functions]
        impl Operators {
            $(
                #[doc = $doc]
                fn $name(a: &Obj, b: &Obj) -> PyResult<Obj> {
                    $method(a, $op, b)
                }
            )*
        }
    };
}

fn binary(a: &Obj, op: BinaryOp, b: &Obj) -> PyResult<Obj> {
    a.binary(op, b)
}

fn in_place(a: &Obj, op: BinaryOp, b: &Obj) -> PyResult<Obj> {
    a.in_place(op, b)
}

fn compare(a: &Obj, op: CompareOp, b: &Obj) -> PyResult<Obj> {
    a.rich_compare(b, op)
}

operators! {
    add = binary(BinaryOp::Add), "a + b";
    sub = binary(BinaryOp::Sub), "a - b";
    mul = binary(BinaryOp::Mul), "a * b";
    matmul = binary(BinaryOp::MatMul), "a @ b";
    truediv = binary(BinaryOp::TrueDiv), "a / b";
    floordiv = binary(BinaryOp::FloorDiv), "a // b";
    r#mod = binary(BinaryOp::Mod), "a % b";
    pow = binary(BinaryOp::Pow), "a ** b";
    lshift = binary(BinaryOp::LShift), "a << b";
    rshift = binary(BinaryOp::RShift), "a >> b";
    and_ = binary(BinaryOp::And), "a & b";
    or_ = binary(BinaryOp::Or), "a | b";
    xor = binary(BinaryOp::Xor), "a ^ b";
    iadd = in_place(BinaryOp::Add), "The result of a += b.";
    isub = in_place(BinaryOp::Sub), "The result of a -= b.";
    imul = in_place(BinaryOp::Mul), "The result of a *= b.";
    imatmul = in_place(BinaryOp::MatMul), "The result of a @= b.";
    itruediv = in_place(BinaryOp::TrueDiv), "The result of a /= b.";
    ifloordiv = in_place(BinaryOp::FloorDiv), "The result of a //= b.";
    imod = in_place(BinaryOp::Mod), "The result of a %= b.";
    ipow = in_place(BinaryOp::Pow), "The result of a **= b.";
    ilshift = in_place(BinaryOp::LShift), "The result of a <<= b.";
    irshift = in_place(BinaryOp::RShift), "The result of a >>= b.";
    iand = in_place(BinaryOp::And), "The result of a &= b.";
    ior = in_place(BinaryOp::Or), "The result of a |= b.";
    ixor = in_place(BinaryOp::Xor), "The result of a ^= b.";
    lt = compare(CompareOp::Lt), "a < b";
    le = compare(CompareOp::Le), "a <= b";
    eq = compare(CompareOp::Eq), "a == b";
    ne = compare(CompareOp::Ne), "a != b";
    gt = compare(CompareOp::Gt), "a > b";
    ge = compare(CompareOp::Ge), "a >= b";
}

fn concatenate(a: &Obj, add: fn(&Obj, BinaryOp, &Obj) -> PyResult<Obj>, b: &Obj) -> PyResult<Obj> {
    if a.class().slots().concat().is_none() && !(a.is_sequence() && b.is_sequence()) {
        return Err(type_error!("'{}' object can't be concatenated", a.class().name()));
    }
    add(a, BinaryOp::Add, b)
}

/// Equality in a time that depends only on the length of `b`.
fn equal_in_constant_time(a: &[u8], b: &[u8]) -> bool {
    let same_length = a.len() == b.len();
    let left = std::hint::black_box([b, a][usize::from(same_length)]);
    left.iter().zip(b).fold(u8::from(!same_length), |difference, (x, y)| std::hint::black_box(difference | (x ^ y)))
        == 0
}

#[py_functions]
impl Operations {
    /// -a
    fn neg(a: &Obj) -> PyResult<Obj> {
        a.negative()
    }

    /// +a
    fn pos(a: &Obj) -> PyResult<Obj> {
        a.positive()
    }

    /// abs(a)
    fn abs(a: &Obj) -> PyResult<Obj> {
        a.absolute()
    }

    /// ~a
    fn invert(a: &Obj) -> PyResult<Obj> {
        a.invert()
    }

    /// ~a
    fn inv(a: &Obj) -> PyResult<Obj> {
        a.invert()
    }

    /// The int that a.__index__() gives.
    fn index(a: &Obj) -> PyResult<Obj> {
        a.to_index()
    }

    /// bool(a)
    fn truth(a: bool) -> bool {
        a
    }

    /// not a
    fn not_(a: bool) -> bool {
        !a
    }

    /// a is b
    fn is_(a: &Obj, b: &Obj) -> bool {
        a.is(b)
    }

    /// a is not b
    fn is_not(a: &Obj, b: &Obj) -> bool {
        !a.is(b)
    }

    /// a is None
    fn is_none(a: &Obj) -> bool {
        a.is_none()
    }

    /// a is not None
    fn is_not_none(a: &Obj) -> bool {
        !a.is_none()
    }

    /// a + b, for sequences.
    fn concat(a: &Obj, b: &Obj) -> PyResult<Obj> {
        concatenate(a, binary, b)
    }

    /// The result of a += b, for sequences.
    fn iconcat(a: &Obj, b: &Obj) -> PyResult<Obj> {
        concatenate(a, in_place, b)
    }

    /// b in a
    fn contains(a: &Obj, b: &Obj) -> PyResult<bool> {
        a.contains(b)
    }

    /// How many items of a equal b.
    #[py(name = "countOf")]
    fn count_of(a: &Obj, b: &Obj) -> PyResult<usize> {
        count_of(a, b)
    }

    /// The index of the first item of a that equals b.
    #[py(name = "indexOf")]
    fn index_of(a: &Obj, b: &Obj) -> PyResult<usize> {
        index_of(a, b)
    }

    /// The item of a at the key b.
    fn getitem(a: &Obj, b: &Obj) -> PyResult<Obj> {
        a.get_item(b)
    }

    /// Store c in a at the key b.
    fn setitem(a: &Obj, b: &Obj, c: &Obj) -> PyResult<()> {
        a.set_item(b, c)
    }

    /// Delete the item of a at the key b.
    fn delitem(a: &Obj, b: &Obj) -> PyResult<()> {
        a.del_item(b)
    }

    /// The length, or else an estimate from __length_hint__, or else the default.
    fn length_hint(obj: &Obj, #[arg(default = 0)] default: isize) -> PyResult<isize> {
        Ok(obj.length_hint(default as usize)? as isize)
    }

    /// Call the first argument with the others.
    fn call(args: Args<'_>) -> PyResult<Obj> {
        let (callable, args) =
            args.split_first().ok_or_else(|| type_error!("call expected at least 1 argument, got 0"))?;
        thread().check_stack()?;
        callable.call_args(args)
    }

    /// a == b for bytes or ASCII strings, in a time that does not reveal where they differ.
    fn _compare_digest(a: &Obj, b: &Obj) -> PyResult<bool> {
        if let Some((a, b)) = a.cast::<Str>().zip(b.cast::<Str>()) {
            let refuse = || type_error!("comparing strings with non-ASCII characters is not supported");
            let (a, b) = a.as_ascii().zip(b.as_ascii()).ok_or_else(refuse)?;
            return Ok(equal_in_constant_time(a.as_bytes(), b.as_bytes()));
        }
        if !a.has_buffer() && !b.has_buffer() {
            let (a, b) = (a.class().name(), b.class().name());
            return Err(type_error!("unsupported operand types(s) or combination of types: '{a}' and '{b}'"));
        }
        Ok(equal_in_constant_time(&Buffer::of(a)?, &Buffer::of(b)?))
    }
}
