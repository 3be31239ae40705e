//! Streams whose contents are in memory.

mod bytes_io;
mod string_io;

pub use bytes_io::BytesIO;
use krait_object::prelude::*;
pub use string_io::StringIO;

/// A copy of the instance's attributes, for pickling.
fn attributes(stream: &Obj) -> PyResult<Option<Ref<Dict>>> {
    stream.instance_dict().filter(|dict| !dict.is_empty()).map(|dict| dict.copy()).transpose()
}

/// The items of a pickled state, of which there have to be at least `N`.
fn state_items<'a, const N: usize>(stream: &Obj, state: &'a Obj) -> PyResult<&'a [Obj; N]> {
    state.cast::<Tuple>().and_then(|state| state.first_chunk()).ok_or_else(|| {
        type_error!("{}.__setstate__ argument should be {N}-tuple, got {}", stream.class().name(), state.class().name())
    })
}

/// Restores the attributes of a pickled state, and returns its position. `ordinals` are their places in the state.
fn restore(stream: &Obj, position: &Obj, attributes: &Obj, ordinals: [&str; 2]) -> PyResult<usize> {
    if position.int_view().is_none() {
        return Err(type_error!("{} item of state must be an integer, not {}", ordinals[0], position.class().name()));
    }
    let position =
        position.parse::<isize>()?.try_into().map_err(|_| value_error!("position value cannot be negative"))?;
    match (attributes.cast::<Dict>(), stream.instance_dict()) {
        (Some(attributes), Some(dict)) => dict.update_from(attributes)?,
        _ if attributes.is_none() => {}
        _ => {
            return Err(type_error!(
                "{} item of state should be a dict, got a {}",
                ordinals[1],
                attributes.class().name()
            ));
        }
    }
    Ok(position)
}
