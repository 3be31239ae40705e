//! `_heapq`: binary heaps in lists.
//!
//! Invariant: items only ever trade places, so the list keeps them all if a comparison fails. They
//! move as in the pure-Python `heapq`, which gives the same order among equal items.

use krait_object::prelude::*;

#[derive(Clone, Copy)]
enum Top {
    Least,
    Greatest,
}

impl Top {
    /// Whether `a` belongs nearer the top than `b`.
    #[inline(always)]
    fn prefers(self, a: &Obj, b: &Obj) -> PyResult<bool> {
        let (left, right) = if let Self::Least = self { (a, b) } else { (b, a) };
        left.compare(right, CompareOp::Lt)
    }

    #[inline(always)]
    fn prefers_at(self, heap: &List, a: usize, b: usize) -> PyResult<bool> {
        let length = heap.len();
        let preferred = self.prefers(&heap.get(a).ok_or_else(out_of_range)?, &heap.get(b).ok_or_else(out_of_range)?)?;
        if heap.len() == length {
            Ok(preferred)
        } else {
            Err(error!(RuntimeError, "list changed size during iteration"))
        }
    }

    /// Moves an item up, but no higher than `root`.
    fn raise(self, heap: &List, root: usize, mut at: usize) -> PyResult<()> {
        while at > root && self.prefers_at(heap, at, (at - 1) / 2)? {
            heap.exchange(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
        Ok(())
    }

    /// Moves an item down to a leaf and back up: it usually belongs low, so this saves comparisons.
    fn sink(self, heap: &List, root: usize) -> PyResult<()> {
        let mut at = root;
        while at < heap.len() / 2 {
            let left = 2 * at + 1;
            let child = left + usize::from(left + 1 < heap.len() && !self.prefers_at(heap, left, left + 1)?);
            heap.exchange(at, child);
            at = child;
        }
        self.raise(heap, root, at)
    }

    fn push(self, heap: &List, item: Obj) -> PyResult<()> {
        heap.push(item)?;
        self.raise(heap, 0, heap.len() - 1)
    }

    fn pop(self, heap: &List) -> PyResult<Obj> {
        let last = heap.pop().ok_or_else(out_of_range)?;
        if heap.is_empty() { Ok(last) } else { self.replace(heap, last) }
    }

    fn replace(self, heap: &List, item: Obj) -> PyResult<Obj> {
        let top = heap.replace(0, item).map_err(|_| out_of_range())?;
        self.sink(heap, 0).map(|()| top)
    }

    fn push_and_pop(self, heap: &List, item: Obj) -> PyResult<Obj> {
        if heap.get(0).map_or(Ok(false), |top| self.prefers(&top, &item))? {
            self.replace(heap, item)
        } else {
            Ok(item)
        }
    }

    fn arrange(self, heap: &List) -> PyResult<()> {
        (0..heap.len() / 2).rev().try_for_each(|root| self.sink(heap, root))
    }
}

#[cold]
fn out_of_range() -> Exc {
    error!(IndexError, "index out of range")
}

#[py_functions]
impl Heapq {
    /// Add an item to a heap.
    fn heappush(heap: &List, item: Obj) -> PyResult<()> {
        Top::Least.push(heap, item)
    }

    /// Remove the least item of a heap, and return it.
    fn heappop(heap: &List) -> PyResult<Obj> {
        Top::Least.pop(heap)
    }

    /// Pop the least item, and then push another, in one step.
    fn heapreplace(heap: &List, item: Obj) -> PyResult<Obj> {
        Top::Least.replace(heap, item)
    }

    /// Push an item, and then pop the least, in one step.
    fn heappushpop(heap: &List, item: Obj) -> PyResult<Obj> {
        Top::Least.push_and_pop(heap, item)
    }

    /// Arrange a list as a heap, in linear time.
    fn heapify(heap: &List) -> PyResult<()> {
        Top::Least.arrange(heap)
    }

    /// Add an item to a max-heap.
    fn heappush_max(heap: &List, item: Obj) -> PyResult<()> {
        Top::Greatest.push(heap, item)
    }

    /// Remove the greatest item of a max-heap, and return it.
    fn heappop_max(heap: &List) -> PyResult<Obj> {
        Top::Greatest.pop(heap)
    }

    /// Pop the greatest item, and then push another, in one step.
    fn heapreplace_max(heap: &List, item: Obj) -> PyResult<Obj> {
        Top::Greatest.replace(heap, item)
    }

    /// Push an item, and then pop the greatest, in one step.
    fn heappushpop_max(heap: &List, item: Obj) -> PyResult<Obj> {
        Top::Greatest.push_and_pop(heap, item)
    }

    /// Arrange a list as a max-heap, in linear time.
    fn heapify_max(heap: &List) -> PyResult<()> {
        Top::Greatest.arrange(heap)
    }
}
