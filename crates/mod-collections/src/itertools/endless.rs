//! `count`, `cycle` and `repeat`: the iterators that need never end.

use std::cell::Cell;

use krait_builtins_containers::pull;
use krait_object::class::Slot;
use krait_object::prelude::*;
use krait_object::types::Complex;

use crate::call_repr;

/// The numbers start, start + step, start + 2 * step and so on.
#[py_class("itertools.count", subclassable)]
pub struct Count {
    next: Field<Obj>,
    step: Obj,
}

fn is_number(value: &Obj) -> bool {
    [Slot::Index, Slot::Int, Slot::Float].into_iter().any(|slot| value.class().slots().has(slot))
        || value.is_a::<Complex>()
}

#[py_methods]
impl Count {
    fn __new__(class: &Type, #[arg(named)] start: Option<Obj>, step: Option<Obj>) -> PyResult<Ref<Self>> {
        let (start, step) = (start.unwrap_or(Obj::int(0)), step.unwrap_or(Obj::int(1)));
        if !is_number(&start) || !is_number(&step) {
            return Err(type_error!("a number is required"));
        }
        let counts_ints = start.is_a::<Int>() && step.int_view() == Some(IntView::Small(1));
        Ref::new_of(class, Self { next: Field::new(if counts_ints { start.to_index()? } else { start }), step })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let current = self.next.get();
        self.next.set(match current.small_int().zip(self.step.small_int()) {
            Some((current, step)) => Obj::int(current + step),
            None => current.binary(BinaryOp::Add, &self.step)?,
        });
        Ok(Some(current))
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<TextBuf> {
        let shown = if this.step.int_view() == Some(IntView::Small(1)) { 1 } else { 2 };
        call_repr(&this.as_obj().class().short_name().to_string(), &[this.next.get(), this.step.clone()][..shown], None)
    }
}

/// The items of an iterable, over and over.
#[py_class("itertools.cycle", subclassable)]
pub struct Cycle {
    source: Field<Option<Obj>>,
    seen: List,
    position: Cell<usize>,
}

#[py_methods]
impl Cycle {
    fn __new__(class: &Type, iterable: &Obj) -> PyResult<Ref<Self>> {
        let source = Field::new(Some(iterable.get_iter()?));
        Ref::new_of(class, Self { source, seen: List::default(), position: Cell::new(0) })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if let Some(source) = self.source.get() {
            match pull(&source)? {
                Some(item) => return self.seen.push(item.clone()).map(|()| Some(item)),
                None => self.source.set(None),
            }
        }
        let position = self.position.get();
        self.position.set(if position + 1 < self.seen.len() { position + 1 } else { 0 });
        Ok(self.seen.get(position))
    }
}

/// One object, so many times, or without end.
#[py_class("itertools.repeat", subclassable)]
pub struct Repeat {
    object: Obj,
    remaining: Cell<Option<usize>>,
}

#[py_methods]
impl Repeat {
    fn __new__(class: &Type, #[arg(named)] object: Obj, times: Option<isize>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { object, remaining: Cell::new(times.map(|times| times.max(0) as usize)) })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        if let Some(remaining) = self.remaining.get() {
            self.remaining.set(Some(remaining.checked_sub(1)?));
        }
        Some(self.object.clone())
    }

    fn __length_hint__(&self) -> PyResult<usize> {
        self.remaining.get().ok_or_else(|| type_error!("len() of unsized object"))
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<TextBuf> {
        let values: Vec<Obj> =
            [this.object.clone()].into_iter().chain(this.remaining.get().map(IntoObj::into_obj)).collect();
        call_repr(&this.as_obj().class().short_name().to_string(), &values, None)
    }
}

super::saved::by_fields! {
    Count { next, step }
    Cycle { source, seen, position } => |own| own.position.get() <= own.seen.len();
    Repeat { object, remaining }
}
