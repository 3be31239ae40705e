//! Pickles an array as its bytes, with a code for their format, so that any machine can read them.
//!
//! Invariant: the codes are those in CPython's pickles.

use krait_numeric::binary::ByteOrder::{self, Big, Little};
use krait_object::prelude::*;

use super::Array;
use super::item::{ItemType, Kind, TYPE_CODES, character};

/// The kind, size and byte order that each code stands for.
fn machine_formats() -> impl Iterator<Item = (Kind, usize, ByteOrder)> {
    let integers = [2, 4, 8].into_iter().flat_map(|size| [(Kind::Unsigned, size), (Kind::Signed, size)]);
    let others = [(Kind::Single, 4), (Kind::Double, 8), (Kind::Character, 2), (Kind::Character, 4)];
    let wide = integers.chain(others).flat_map(|(kind, size)| [(kind, size, Little), (kind, size, Big)]);
    [Kind::Unsigned, Kind::Signed].into_iter().map(|kind| (kind, 1, ByteOrder::NATIVE)).chain(wide)
}

pub fn reduce(array: &Ref<Array>, protocol: i64) -> PyResult<Obj> {
    let (class, state) = (array.as_obj().class(), array.as_obj().find_attr(name!("__dict__"))?);
    if protocol < 3 {
        return Ok((class, (array.typecode(), array.tolist()?), state).into_obj());
    }
    let code = machine_formats().position(|format| format == (array.item().kind, array.item().size, ByteOrder::NATIVE));
    let reconstructor = interpreter().import_from("array", name!("_array_reconstructor"))?;
    Ok((reconstructor, (class, array.typecode(), code, array.tobytes()?), state).into_obj())
}

#[py_functions]
impl Reconstruction {
    /// Rebuild a pickled array.
    fn _array_reconstructor(arraytype: &Obj, typecode: &Obj, mformat_code: i32, items: &Obj) -> PyResult<Ref<Array>> {
        let code = character(typecode, "_array_reconstructor() argument 2")?;
        let refuse = || type_error!("first argument must be a type object, not {}", arraytype.class().name());
        let class = arraytype.cast::<Type>().ok_or_else(refuse)?;
        if !class.holds::<Array>() {
            return Err(type_error!("{} is not a subtype of array.array", class.name()));
        }
        let item =
            ItemType::from_code(code).ok_or_else(|| value_error!("second argument must be a valid type code"))?;
        let (kind, size, order) = machine_formats()
            .nth(mformat_code as usize)
            .ok_or_else(|| value_error!("third argument must be a valid machine format code."))?;
        let refuse = || type_error!("fourth argument should be bytes, not {}", items.class().name());
        let bytes = items.cast::<Bytes>().ok_or_else(refuse)?;
        if (kind, size, order) == (item.kind, item.size, ByteOrder::NATIVE) {
            let array = Array::empty(class, item)?;
            return array.add_bytes(bytes).map(|()| array);
        }
        if !bytes.len().is_multiple_of(size) {
            return Err(value_error!("string length is not a multiple of itemsize"));
        }
        // Integers take this machine's type of their size, which holds them all.
        let mut known = TYPE_CODES.chars().filter_map(|code| ItemType::from_code(code.into()));
        let fitting = known
            .rfind(|known| matches!(kind, Kind::Signed | Kind::Unsigned) && (known.kind, known.size) == (kind, size));
        let array = Array::empty(class, fitting.unwrap_or(item))?;
        if kind == Kind::Character {
            let encoding = format!("utf-{}-{}", 8 * size, if order == Little { "le" } else { "be" });
            array
                .add_items(&items.call_method(name!("decode"), &[encoding.into_obj(), "surrogatepass".into_obj()])?)?;
        } else {
            bytes.chunks(size).try_for_each(|item| array.append(&kind.read(order, item)?))?;
        }
        Ok(array)
    }
}
