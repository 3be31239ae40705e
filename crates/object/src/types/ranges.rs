//! `range` and `slice`.

use crate::prelude::*;

/// The integers from start up to stop, in steps: range(stop) or range(start, stop[, step]).
#[py_class("range", symbol = "PyRange_Type", sequence, no_methods, manual_trace)]
pub struct Range {
    /// All four are exact ints.
    pub start: Obj,
    pub stop: Obj,
    pub step: Obj,
    pub length: Obj,
}

// SAFETY: visiting nothing is always safe, and ints are in no cycle.
unsafe impl Trace for Range {
    const HOLDS_OBJECTS: bool = false;

    fn trace(&self, _: &mut crate::memory::trace::Visitor<'_>) {}
}

/// The bounds in a subscript such as a[start:stop:step].
#[py_class("slice", symbol = "PySlice_Type", no_methods)]
pub struct Slice {
    pub start: Obj,
    pub stop: Obj,
    pub step: Obj,
}

/// A slice's bounds as machine integers.
#[derive(Clone, Copy)]
pub struct SliceIndices {
    pub start: isize,
    pub stop: isize,
    pub step: isize,
}

impl Slice {
    /// A bound through `__index__`, cut to fit; `None` gives the default.
    #[inline(always)]
    pub fn bound(value: &Obj, default: isize) -> PyResult<isize> {
        #[cold]
        fn convert(value: &Obj) -> PyResult<isize> {
            if !value.has_index() {
                return Err(type_error!("slice indices must be integers or None or have an __index__ method"));
            }
            Ok(value.to_clamped()?.max(-isize::MAX))
        }
        match value.tagged_int() {
            Some(value) => Ok(value as isize),
            None if value.is_none() => Ok(default),
            None => convert(value),
        }
    }

    /// Converts the bounds. That can run Python code, so read the sequence's length afterwards.
    #[inline]
    pub fn unpack(&self) -> PyResult<SliceIndices> {
        Self::unpack_bounds(&self.start, &self.stop, &self.step)
    }

    #[inline(always)]
    pub fn unpack_bounds(start: &Obj, stop: &Obj, step: &Obj) -> PyResult<SliceIndices> {
        let step = Self::bound(step, 1)?;
        if step == 0 {
            return Err(value_error!("slice step cannot be zero"));
        }
        let (first, last) = if step < 0 { (isize::MAX, isize::MIN) } else { (0, isize::MAX) };
        Ok(SliceIndices { start: Self::bound(start, first)?, stop: Self::bound(stop, last)?, step })
    }
}

impl SliceIndices {
    /// The bounds within a sequence of this length, and how many items they select.
    #[inline(always)]
    pub fn within(self, length: usize) -> (Self, usize) {
        let (length, step) = (length as isize, self.step);
        let (lowest, highest) = if step < 0 { (-1, length - 1) } else { (0, length) };
        let fit = |bound: isize| if bound < 0 { (bound + length).max(lowest) } else { bound.min(highest) };
        let (start, stop) = (fit(self.start), fit(self.stop));
        let span = if step < 0 { start - stop } else { stop - start }.max(0) as usize;
        (Self { start, stop, step }, if step.unsigned_abs() == 1 { span } else { span.div_ceil(step.unsigned_abs()) })
    }

    /// The indices that the slice selects in a sequence of this length.
    #[inline]
    pub fn select(self, length: usize) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator + Clone {
        let (Self { start, step, .. }, count) = self.within(length);
        (0..count).map(move |turn| (start + turn as isize * step) as usize)
    }
}
