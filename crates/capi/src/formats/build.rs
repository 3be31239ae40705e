//! `Py_BuildValue`, and the calls whose arguments it builds.

use krait_object::types::Complex;
use smallvec::SmallVec;

use super::{Rest, next_byte, skip};
use crate::prelude::*;

type Values = SmallVec<[Obj; 8]>;

unsafe fn text(code: u8, format: &mut &[u8], rest: Rest) -> PyResult<Obj> {
    let start = rest.pointer::<u8>();
    let length = if skip(format, b'#') { rest.long() as isize } else { -1 };
    let bytes = || if length < 0 { Ok(c_bytes(start.cast())) } else { array(start, length) };
    Ok(match code {
        _ if start.is_null() => none(),
        b'y' => Bytes::new(bytes()?).into(),
        b'u' => crate::api::text::from_wide(start.cast(), length)?.into(),
        _ => utf8(bytes()?)?.into(),
    })
}

/// An object stays the very one that was passed, since C code may go on borrowing it from the container.
unsafe fn object(pointer: P, is_stolen: bool) -> PyResult<Obj> {
    if pointer.is_null() {
        return Err(thread_state::check()
            .err()
            .unwrap_or_else(|| error!(SystemError, "NULL object passed to Py_BuildValue")));
    }
    Ok(if is_stolen { Obj::from_pointer(pointer) } else { Obj::clone(&peek(pointer)) })
}

unsafe fn value(code: u8, format: &mut &[u8], rest: Rest) -> PyResult<Obj> {
    Ok(match code {
        b'(' => Tuple::from_slice(&values(format, Some(b')'), rest)?).into(),
        b'[' => List::from_slice(&values(format, Some(b']'), rest)?)?.into(),
        b'{' => {
            let (dict, items) = (Dict::new(), unboxed(values(format, Some(b'}'), rest)?));
            items.as_chunks().0.iter().try_for_each(|[key, value]| dict.set(key.clone(), value.clone()))?;
            dict.into()
        }
        b'b' | b'B' | b'h' | b'i' => rest.int().into_obj(),
        b'H' | b'I' => (rest.int() as u32).into_obj(),
        b'l' | b'L' | b'n' => rest.long().into_obj(),
        b'k' | b'K' => (rest.long() as u64).into_obj(),
        b'p' => Obj::bool(rest.int() != 0),
        b'f' | b'd' => Obj::float(rest.double()),
        b'D' => Ref::new(rest.pointer::<Complex>().read()).into(),
        b'c' => Bytes::new(&[rest.int() as u8]).into(),
        b'C' => crate::api::text::from_wide(&(rest.int() as u32), 1)?.into(),
        b's' | b'z' | b'U' | b'y' | b'u' => text(code, format, rest)?,
        b'O' if skip(format, b'&') => {
            let convert = typed::<unsafe extern "C" fn(P) -> P>(rest.pointer::<()>() as Function);
            outcome(convert(rest.pointer()))?
        }
        b'O' | b'S' | b'N' => object(rest.pointer(), code == b'N')?,
        _ => return Err(error!(SystemError, "bad format char passed to Py_BuildValue")),
    })
}

/// The values up to a closing bracket. An error does not stop it, since later arguments may have to be released.
unsafe fn values(format: &mut &[u8], end: Option<u8>, rest: Rest) -> PyResult<Values> {
    let mut built = Ok(Values::new());
    loop {
        match next_byte(format) {
            code if code == end => return built,
            None => return Err(error!(SystemError, "unmatched paren in format")),
            Some(b' ' | b'\t' | b',' | b':') => {}
            Some(code) => match (&mut built, value(code, format, rest)) {
                (Ok(values), Ok(value)) => values.push(value),
                (Ok(_), Err(error)) => built = Err(error),
                (Err(_), _) => {}
            },
        }
    }
}

unsafe fn unboxed(values: impl IntoIterator<Item = Obj>) -> Values {
    values
        .into_iter()
        .map(|value| if value.word().is_pointer() { take(value.into_word().pointer()) } else { value })
        .collect()
}

/// The arguments for a call: a format that gives a single tuple gives them all.
unsafe fn arguments(format: Chars, rest: Rest) -> PyResult<Values> {
    let built = values(&mut c_bytes(format), None, rest)?;
    Ok(match &built[..] {
        [only] if let Some(all) = only.cast::<Tuple>() => unboxed(all.iter().cloned()),
        _ => unboxed(built),
    })
}

api! {
    fn krait_build(format: Chars, rest: Rest) -> Obj {
        let mut built = values(&mut c_bytes(format), None, rest)?;
        if built.len() < 2 { built.pop().into_obj() } else { Tuple::from_slice(&built).into() }
    }

    fn krait_pack(count: usize, rest: Rest) -> Ref<Tuple> {
        Tuple::from_slice(&(0..count).map(|_| object(rest.pointer(), false)).collect::<PyResult<Values>>()?)
    }

    fn krait_call(callable: P, method: Chars, format: Chars, rest: Rest) -> Obj {
        let (values, callable) = (arguments(format, rest)?, Obj::from_c(callable)?);
        if method.is_null() { callable.call(&values)? } else { callable.call_method(&Name::from_c(method)?.0, &values)? }
    }

    fn krait_call_objects(callable: Obj, method: Option<Obj>, rest: Rest) -> Obj {
        let values: Values = std::iter::from_fn(|| Option::from_c(rest.pointer()).ok()?).collect();
        method.map_or_else(|| callable.call(&values), |name| callable.call_method(name.attribute_name()?, &values))?
    }

    fn krait_audit(event: &str, format: Chars, rest: Rest) {
        let values = arguments(format, rest)?;
        interpreter().audit(event, || Tuple::from_slice(&values))?
    }
}
