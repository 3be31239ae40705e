//! `for` loops and unpacking.
//!
//! A loop's step reads the iterator in `b`, stores the item in `a` and goes on at `x`, or at `y`
//! when there are no more. It polls, and takes the handler for the kind of iterator it last saw.

use krait_object::memory::alloc;
use krait_object::types::{ListIterator, RangeIterator, TupleIterator};

use super::context::{exact, is_last_reference};
use super::prelude::*;
use crate::language::iterating;
use crate::{Generator, generator};

/// The locals are packed in `x`, 16 bits each, and their number is in `y`.
pub fn unpack_to_locals_handler(count: u32, owned: bool) -> Handler {
    match count {
        2 => pick!(unpack_to_locals[2], owned),
        3 => pick!(unpack_to_locals[3], owned),
        _ => pick!(unpack_to_locals[4], owned),
    }
}

impl Cx {
    #[inline(always)]
    pub(super) unsafe fn loop_body(self) -> *mut Instr {
        self.instr().x as *mut Instr
    }

    /// The iterator, if it is a `T` and no poll is waiting.
    #[inline(always)]
    unsafe fn iterator<'a, T: Payload>(self) -> Option<&'a T> {
        exact::<T>(self.b()).filter(|_| !poll::is_due())
    }

    #[inline(always)]
    unsafe fn put_item(self, to_local: bool, item: Option<Word>) -> Next {
        match item {
            Some(item) => self.put_then(to_local, item, self.loop_body()),
            None => {
                std::hint::cold_path();
                self.defer(end_sequence)
            }
        }
    }

    #[inline(always)]
    pub unsafe fn take_next(self) -> PyResult<Next> {
        Ok(self.go_on_with(Obj::borrow_word(&*self.register(self.instr().b)).next()?))
    }

    #[inline(always)]
    pub unsafe fn go_on_with(self, item: Option<Obj>) -> Next {
        let Some(item) = item else { return self.target() };
        self.store(item);
        self.at(self.loop_body())
    }

    /// Ends an unpacking, with what is left of its source.
    #[inline(always)]
    unsafe fn finish_with_source(self, source: Word, count: usize, stolen: bool, owned: bool) -> Next {
        if stolen {
            Tuple::free_emptied(source.pointer(), count);
            return self.next();
        }
        if owned { self.release_then(source, self.ip.add(1)) } else { self.next() }
    }

    #[inline(always)]
    unsafe fn unpacking_target(self, index: usize) -> *mut Word {
        self.register((&raw const (*self.ip).x).cast::<Register>().add(index).read())
    }
}

fast! {
    fn step_list<const LOCAL: bool>(cx) {
        cx.put_item(LOCAL, cx.iterator::<ListIterator>().and_then(ListIterator::step).map(Obj::into_word))
    }

    fn step_tuple<const LOCAL: bool>(cx) {
        cx.put_item(LOCAL, cx.iterator::<TupleIterator>().and_then(TupleIterator::step).map(Obj::into_word))
    }

    /// An iterator that only the loop holds is about to be freed, so it need not be marked as exhausted.
    fn end_sequence(cx) {
        let is_at_end = match (exact::<ListIterator>(cx.b()), exact::<TupleIterator>(cx.b())) {
            (Some(items), _) => items.list.peek().as_ref().is_none_or(|list| items.index.get() >= list.len()),
            (_, Some(items)) => items.tuple.peek().as_ref().is_none_or(|tuple| items.index.get() >= tuple.len()),
            _ => false,
        };
        if is_at_end && is_last_reference(cx.b()) { dispatch(cx.target()) } else { cx.defer(step_slowly) }
    }

    fn step_range<const LOCAL: bool>(cx) {
        let Some((range, item)) = cx.iterator::<RangeIterator>().and_then(|range| Some((range, Word::from_int(range.next.get())?))) else {
            return cx.defer(step_slowly);
        };
        match range.advance() {
            Some(_) => cx.put_then(LOCAL, item, cx.loop_body()),
            None => dispatch(cx.target()),
        }
    }

    fn step_generator(cx) {
        let frame = generator::frame_of(cx.b());
        if cx.iterator::<Generator>().is_none() || !super::resume::can_enter(frame) {
            std::hint::cold_path();
            return cx.defer(step_slowly);
        }
        (*cx.fp).ip = cx.ip;
        dispatch(super::resume::enter(frame, cx.fp, Link::Loop, NONE.word()))
    }

    /// Handles a tuple or a list whose items replace values that need no destroying.
    fn unpack_to_locals<const COUNT: usize, const OWNED: bool>(cx) {
        let source = cx.b();
        let Some(items) = items_of(source).and_then(<[Obj]>::as_array::<COUNT>) else { return cx.defer(unpack_slowly) };
        // Something besides these variables must hold each old value, even if several share it.
        let old: [Word; COUNT] = std::array::from_fn(|index| *cx.unpacking_target(index));
        let holders = |word: Word| old.iter().filter(|&&other| other == word).count();
        let is_kept = |index: usize| !old[index].is_pointer() || old[index].pointer().cast::<u32>().read() as usize > holders(old[index]);
        if !(0..COUNT).all(is_kept) {
            return finish_unpacking::<COUNT>(cx.ip, cx.fp, items);
        }
        let steals = OWNED && can_steal(source, COUNT);
        for (index, item) in items.iter().enumerate() {
            let old = cx.unpacking_target(index).replace(if steals { item.word() } else { item.word().retain() });
            if old.is_pointer() {
                old.release_pointer();
            }
        }
        cx.finish_with_source(source, COUNT, steals, OWNED)
    }

    /// Leaves the `y` items on the stack from `a` on, the first on top.
    pub fn unpack(cx) {
        let (source, count) = (cx.b(), cx.instr().y as usize);
        let Some(items) = items_of(source).filter(|items| items.len() == count) else { return cx.defer(unpack_iterable) };
        let steals = cx.has(OWNS_B) && can_steal(source, count);
        for (index, item) in items.iter().rev().enumerate() {
            cx.a().add(index).write_volatile(if steals { item.word() } else { item.word().retain() });
        }
        cx.finish_with_source(source, count, steals, cx.has(OWNS_B))
    }
}

#[inline(always)]
unsafe fn items_of<'a>(source: Word) -> Option<&'a [Obj]> {
    exact::<Tuple>(source).map(Tuple::as_slice).or_else(|| exact::<List>(source).map(|list| list.peek()))
}

/// Whether an owned source is a tuple that dies here, so that its items can simply move.
#[inline(always)]
unsafe fn can_steal(source: Word, count: usize) -> bool {
    exact::<Tuple>(source).is_some()
        && is_last_reference(source)
        && count > 0
        && alloc::can_keep(Tuple::block_size(count))
}

/// Stores items whose variables' old values may need destroying.
#[inline(never)]
unsafe extern "C" fn finish_unpacking<const COUNT: usize>(
    ip: *mut Instr,
    fp: *mut Frame,
    items: &[Obj; COUNT],
) -> Next {
    #[inline(never)]
    unsafe fn store<const COUNT: usize>(cx: Cx, items: &[Obj; COUNT]) {
        let items = items.each_ref().map(|item| item.word().retain());
        if cx.has(OWNS_B) {
            cx.b().release();
        }
        items.into_iter().enumerate().for_each(|(index, item)| cx.unpacking_target(index).replace(item).release());
    }
    (*fp).ip = ip;
    store(Cx { ip, fp }, items);
    Cx { ip, fp }.next()
}

slow! {
    pub fn get_iterator(cx) {
        let iterator = match cx.take_b() {
            list if list.exact::<List>().is_some() => ListIterator::new(Ref::from_pointer(list.into_word().pointer())).into(),
            tuple if tuple.exact::<Tuple>().is_some() => TupleIterator::new(Ref::from_pointer(tuple.into_word().pointer())).into(),
            generator if generator.exact::<Generator>().is_some() => generator,
            iterable => iterable.get_iter()?,
        };
        Ok(cx.store(iterator))
    }

    pub fn step_slowly(cx) {
        if poll::is_due() {
            super::answer_requests()?;
        }
        let (iterator, to_local) = (Obj::borrow_word(&*cx.register(cx.instr().b)), cx.has(TO_LOCAL));
        let handler = match iterator.class() {
            class if class.is_exactly::<ListIterator>() => pick!(step_list, to_local),
            class if class.is_exactly::<RangeIterator>() => pick!(step_range, to_local),
            class if class.is_exactly::<TupleIterator>() => pick!(step_tuple, to_local),
            class if class.is_exactly::<Generator>() => {
                let frame = generator::frame_of(iterator.word());
                cx.learn(step_generator);
                if super::resume::can_enter(frame) {
                    return Ok(super::resume::enter(frame, cx.fp, Link::Loop, NONE.word()));
                }
                step_generator
            }
            _ => step_other,
        };
        cx.learn(handler);
        cx.take_next()
    }

    fn step_other(cx) {
        let word = cx.b();
        if poll::is_due() || exact::<Generator>(word).is_some() || exact::<ListIterator>(word).is_some() {
            cx.learn(step_slowly);
            return Ok(cx.at(cx.ip));
        }
        cx.take_next()
    }

    pub fn unpack_iterable(cx) {
        let count = cx.instr().y as usize;
        let items = iterating::unpack(&cx.take_b(), count)?;
        items.iter().rev().enumerate().for_each(|(index, item)| cx.a().add(index).write(item.clone().into_word()));
        Ok(cx.following())
    }

    pub fn unpack_slowly(cx) {
        let items = iterating::unpack(&cx.take_b(), cx.instr().y as usize)?;
        items.iter().enumerate().for_each(|(index, item)| cx.unpacking_target(index).replace(item.clone().into_word()).release());
        Ok(cx.following())
    }
}
