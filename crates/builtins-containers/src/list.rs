//! The methods of `list`.
//!
//! Invariant: an item's finalizer runs only once the list is whole again.

use krait_object::memory::cell::NoPython;
use krait_object::prelude::*;
use krait_object::types::{ListIterator, SliceIndices};

use crate::dict::{DictKeys, DictValues};
use crate::iterators::ListReverseIterator;
use crate::sequence::{self, Subscript, boundary, position};
use crate::sort::sort_list;

/// Storage of fewer items than this is not worth giving back.
const KEPT_CAPACITY: usize = 64;

fn release_spare_room(list: &List) {
    if list.capacity() > KEPT_CAPACITY && list.len() < list.capacity() / 4 {
        list.edit(|items| items.shrink_to(KEPT_CAPACITY.max(items.len() * 2)));
    }
}

fn bad_assignment() -> Exc {
    error!(IndexError, "list assignment index out of range")
}

fn set_slice(list: &Ref<List>, bounds: SliceIndices, value: &Obj) -> PyResult<()> {
    if let Some(items) = value.exact::<Tuple>().filter(|items| items.len() == bounds.within(list.len()).1) {
        let _whole_first = NoPython::begin();
        bounds.select(list.len()).zip(items.iter()).for_each(|(at, item)| drop(list.replace(at, item.clone())));
        return Ok(());
    }
    let source = match value.exact::<List>() {
        Some(source) if !value.is(list.as_obj()) => source.clone(),
        _ if value.is_iterable() => List::new(value.to_vec()?),
        _ => return Err(type_error!("must assign iterable to extended slice")),
    };
    let (SliceIndices { start, step, .. }, count) = bounds.within(list.len());
    if list.overwrite(bounds, &source) {
        return Ok(());
    }
    if step == 1 {
        let replacement = source.to_vec()?;
        list.reserve(replacement.len().saturating_sub(count))?;
        list.edit(|items| drop(items.splice(start as usize..start as usize + count, replacement)));
        release_spare_room(list);
    } else {
        let size = source.len();
        return Err(value_error!("attempt to assign sequence of size {size} to extended slice of size {count}"));
    }
    Ok(())
}

fn delete_slice(list: &List, bounds: SliceIndices) {
    let selected = bounds.select(list.len());
    let (Some(one_end), Some(other_end)) = (selected.clone().next(), selected.clone().next_back()) else { return };
    let (span, step) = (one_end.min(other_end)..=one_end.max(other_end), bounds.step.unsigned_abs());
    let mut offsets = 0_usize..;
    list.edit(|items| match step {
        1 => drop(items.drain(span)),
        _ => items.extract_if(span, |_| offsets.next().is_some_and(|offset| offset % step == 0)).for_each(drop),
    });
}

fn remove_at(list: &List, at: usize) -> Option<Obj> {
    let item =
        if at + 1 == list.len() { list.pop() } else { list.edit(|items| (at < items.len()).then(|| items.remove(at))) };
    release_spare_room(list);
    item
}

#[py_methods(List)]
impl ListMethods {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<List>> {
        if class.is_exactly::<List>() { Ok(List::new(Vec::new())) } else { Ref::new_of(class, List::default()) }
    }

    fn __init__(this: &List, iterable: Option<&Obj>) -> PyResult<()> {
        if this.capacity() != 0 {
            drop(this.take());
        }
        let Some(iterable) = iterable else { return Ok(()) };
        let mut position = 0;
        match (iterable.exact::<DictKeys>(), iterable.exact::<DictValues>()) {
            (Some(view), _) => this.extend_exactly(view.dict.len(), || view.dict.next_key(&mut position)),
            (_, Some(view)) => this.extend_exactly(view.dict.len(), || view.dict.next_value(&mut position)),
            _ => this.extend(iterable),
        }
    }

    fn __repr__(this: &Ref<List>) -> PyResult<Obj> {
        sequence::guarded_repr(this.as_obj(), "[...]", || sequence::join_reprs("[", this.iter(), "]"))
    }

    fn __richcmp__(this: &List, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<List>() {
            None => Ok(not_implemented()),
            Some(other) if op.is_equality() && this.len() != other.len() => Ok(Obj::bool(op == CompareOp::Ne)),
            Some(other) => {
                let skipped = this.shared_prefix(other);
                let pairs = (skipped..).map_while(|at| this.get(at).zip(other.get(at)));
                sequence::compare(
                    pairs,
                    || [this.len(), other.len()].map(|length| length.saturating_sub(skipped)).into(),
                    op,
                )
            }
        }
    }

    fn __len__(this: &List) -> usize {
        this.len()
    }

    fn __iter__(this: Ref<List>) -> Ref<ListIterator> {
        ListIterator::new(this)
    }

    fn __contains__(this: &List, value: &Obj) -> PyResult<bool> {
        Ok(sequence::find(0..usize::MAX, |at| this.get(at), value)?.is_some())
    }

    fn __getitem__(this: &List, key: &Obj) -> PyResult<Obj> {
        match Subscript::parse(key, "list")? {
            Subscript::Index(index) => position(index, this.len())
                .and_then(|at| this.get(at))
                .ok_or_else(|| error!(IndexError, "list index out of range")),
            Subscript::Slice(bounds) => Ok(List::new(this.select(bounds)?).into()),
        }
    }

    /// The item at an index, or the items of a slice.
    #[py(name = "__getitem__", beside_slot)]
    fn item_at(this: &List, key: &Obj) -> PyResult<Obj> {
        Self::__getitem__(this, key)
    }

    fn __setitem__(this: &Ref<List>, key: &Obj, value: &Obj) -> PyResult<()> {
        match Subscript::parse(key, "list")? {
            Subscript::Index(index) => {
                position(index, this.len()).map(|at| drop(this.replace(at, value.clone()))).ok_or_else(bad_assignment)
            }
            Subscript::Slice(bounds) => set_slice(this, bounds, value),
        }
    }

    fn __delitem__(this: &List, key: &Obj) -> PyResult<()> {
        match Subscript::parse(key, "list")? {
            Subscript::Index(index) => drop(remove_at(this, position(index, this.len()).ok_or_else(bad_assignment)?)),
            Subscript::Slice(bounds) => delete_slice(this, bounds),
        }
        release_spare_room(this);
        Ok(())
    }

    fn __concat__(this: &List, other: &Obj) -> PyResult<Ref<List>> {
        let refuse = || type_error!("can only concatenate list (not \"{}\") to list", other.class().name());
        let other = other.cast::<List>().ok_or_else(refuse)?;
        let mut items = List::storage(this.len() + other.len())?;
        for part in [this, other] {
            items.extend((0..part.len()).map(|at| part.get(at).unwrap_or_default()));
        }
        Ok(List::new(items))
    }

    fn __repeat__(this: &List, count: &Obj) -> PyResult<Ref<List>> {
        let count = sequence::repeat_count(count)?;
        this.edit(|items| sequence::repeated(items, count)).map(List::new)
    }

    fn __iconcat__(this: Ref<List>, iterable: &Obj) -> PyResult<Ref<List>> {
        this.extend(iterable).map(|()| this)
    }

    fn __irepeat__(this: Ref<List>, count: &Obj) -> PyResult<Ref<List>> {
        drop(this.swap(Self::__repeat__(&this, count)?.take()));
        Ok(this)
    }

    /// An iterator from the last item to the first.
    fn __reversed__(this: Ref<List>) -> Ref<ListReverseIterator> {
        ListReverseIterator::new(this)
    }

    /// The size of the list in memory, in bytes.
    fn __sizeof__(this: &Ref<List>) -> usize {
        this.as_obj().class().basic_size() + this.capacity() * size_of::<Obj>()
    }

    /// A generic alias, such as list[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// Add an item at the end.
    fn append(this: &List, object: Obj) -> PyResult<()> {
        this.push(object)
    }

    /// Remove every item.
    fn clear(this: &List) {
        drop(this.take());
    }

    /// A new list of the same items.
    fn copy(this: &List) -> PyResult<Ref<List>> {
        this.to_vec().map(List::new)
    }

    /// How many items equal the value.
    fn count(this: &List, value: &Obj) -> PyResult<usize> {
        sequence::count(this.iter(), value)
    }

    /// Add an iterable's items at the end.
    fn extend(this: &List, iterable: &Obj) -> PyResult<()> {
        this.extend(iterable)
    }

    /// The index of the first item that equals the value; ValueError if there is none.
    fn index(this: &List, value: &Obj, start: Option<&Obj>, stop: Option<&Obj>) -> PyResult<usize> {
        sequence::find(sequence::search_range(start, stop, || this.len())?, |at| this.get(at), value)?
            .ok_or_else(|| value_error!("list.index(x): x not in list"))
    }

    /// Add an item before the one at an index.
    fn insert(this: &List, index: isize, object: Obj) -> PyResult<()> {
        this.reserve(1)?;
        this.edit(|items| items.insert(boundary(index, items.len()).min(items.len()), object));
        Ok(())
    }

    /// Remove the item at an index, by default the last, and return it.
    fn pop(this: &List, #[arg(default = -1)] index: isize) -> PyResult<Obj> {
        position(index, this.len()).and_then(|at| remove_at(this, at)).ok_or_else(|| {
            exc::IndexError.with(if this.is_empty() { "pop from empty list" } else { "pop index out of range" })
        })
    }

    /// Remove the first item that equals the value; ValueError if there is none.
    fn remove(this: &List, value: &Obj) -> PyResult<()> {
        let found = sequence::find(0..usize::MAX, |at| this.get(at), value)?;
        found.map(|at| drop(remove_at(this, at))).ok_or_else(|| value_error!("list.remove(x): x not in list"))
    }

    /// Reverse the items in place.
    fn reverse(this: &List) {
        this.edit(|items| items.reverse());
    }

    /// Sort in place, by key(item) if a key is given. Equal items keep their order.
    fn sort(
        this: &List,
        #[arg(keyword, none)] key: Option<&Obj>,
        #[arg(default = false)] reverse: bool,
    ) -> PyResult<()> {
        sort_list(this, key, reverse)
    }
}
