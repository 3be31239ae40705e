//! Subscripts, and building and filling containers.

use krait_object::class::Slot;
use krait_object::memory::alloc;
use krait_object::types::{Set, Slice};

use super::context::{exact, is_last_reference, release_and_store};
use super::prelude::*;
use crate::language::quick::{self, position};
use crate::language::slices;

const SEQUENCE: u8 = 0;
const TEXT: u8 = 1;
const DICT: u8 = 2;

pub fn subscript_handler(instr: &Instr) -> Handler {
    index_handler::<SEQUENCE>(instr)
}

fn index_handler<const KIND: u8>(instr: &Instr) -> Handler {
    pick!(index[KIND], instr.has(CONSTANT_C), instr.has(OWNS_B), instr.has(TO_LOCAL))
}

/// The value is in `a`, the container in `b` and the key in `c`.
pub fn store_handler(instr: &Instr) -> Handler {
    pick!(store_in_list, instr.has(CONSTANT_C), instr.has(OWNS_B), instr.has(OWNS_A))
}

/// The items are a run of `c` operands, which starts at register `b`.
pub fn build_handler(list: bool, length: u32) -> Handler {
    match length {
        _ if list => build_list,
        1 => build_short_tuple::<1>,
        2 => build_short_tuple::<2>,
        3 => build_short_tuple::<3>,
        _ => build_tuple,
    }
}

impl Cx {
    /// An operand of a run that starts at register `start`, as an owned word.
    #[inline(always)]
    pub(super) unsafe fn take_from_run(self, start: Register, index: usize) -> Word {
        let sources = self.instr().sources();
        let Some(&register) = sources.registers.get(index) else { return self.register(start).add(index).read() };
        let word = *self.register(register);
        if word.is_pointer() {
            // Adding the bit costs less than branching on it.
            let count = word.pointer().cast::<u32>();
            count.write(count.read().wrapping_add(u32::from(sources.borrowed >> index & 1)));
        }
        word
    }
}

fast! {
    fn index<const KIND: u8, const CONSTANT: bool, const OWNED: bool, const LOCAL: bool>(cx) {
        let (container, key) = (cx.b(), if CONSTANT { cx.x() } else { cx.c() });
        let owns_key = KIND == DICT && !CONSTANT && cx.has(OWNS_C) && key.is_pointer();
        let item = match KIND {
            SEQUENCE => quick::sequence_item(container, key),
            TEXT => quick::text_item(container, key),
            _ => quick::dict_item(container, key),
        };
        let Some(item) = item else { return cx.defer(if KIND == SEQUENCE { subscript_other } else { subscript }) };
        if owns_key {
            // The dict holds this very key.
            key.release_pointer();
        }
        item.retain();
        if OWNED && !LOCAL {
            cx.a().write(item);
            return cx.release_then(container, cx.ip.add(1));
        }
        if OWNED && is_last_reference(container) {
            return release_and_store(cx.ip, cx.fp, container, item);
        }
        if OWNED {
            container.release_pointer();
        }
        cx.put(LOCAL, item)
    }

    /// A class's `__getitem__`, if it is a plain Python function, runs as a call from this frame.
    fn subscript_other(cx) {
        let container = cx.b();
        if container.is_pointer()
            && (*container.pointer()).class().has(krait_object::class::flags::HEAP_TYPE)
            && let Some(method) = Slot::GetItem.known_name().and_then(|name| (*container.pointer()).class().cached_lookup(name))
            && let Some(body) = super::call::callable_at_once(method, 2)
        {
            let frame = stack::claim(thread(), Ref::from_pointer(method.retain().pointer()), body, 2);
            (*frame).register(0).cast::<[Word; 2]>().write([cx.own(container, OWNS_B), cx.own(cx.c_or_constant(), OWNS_C)]);
            return dispatch(cx.enter(frame));
        }
        cx.defer(subscript)
    }

    fn store_in_list<const CONSTANT: bool, const OWNS_LIST: bool, const OWNS_VALUE: bool>(cx) {
        let (container, index) = (cx.b(), if CONSTANT { cx.x() } else { cx.c() });
        let list = exact::<List>(container).filter(|list| index.is_int() && !list.is_exposed() && !(OWNS_LIST && is_last_reference(container)));
        let Some(place) = list.and_then(|list| list.peek().get(position(index, list.len()))) else { return cx.defer(store_in_dict) };
        let old = std::ptr::from_ref(place).cast::<Word>().cast_mut().replace(if OWNS_VALUE { *cx.a() } else { cx.a().read().retain() });
        if OWNS_LIST {
            container.release_pointer();
        }
        cx.release_then(old, cx.ip.add(1))
    }

    fn store_in_dict(cx) {
        let (container, key) = (cx.b(), cx.c_or_constant());
        let place = exact::<Dict>(container).and_then(|dict| dict.locate_for_store(&quick::lend(key)));
        let Some(place) = place.filter(|_| cx.operands_survive(container, key)) else { return cx.defer(store_item) };
        let old = place.replace(cx.own(*cx.a(), OWNS_A));
        cx.let_go(container, key);
        cx.release_then(old, cx.ip.add(1))
    }

    fn build_short_tuple<const LENGTH: usize>(cx) {
        let Some(block) = krait_object::memory::tracking::has_room().then(|| alloc::cached_block(Tuple::block_size(LENGTH))).flatten() else {
            return cx.defer(build_tuple);
        };
        let tuple = Tuple::in_block(block, LENGTH, |index| cx.take_from_run(0, index));
        cx.put(cx.has(TO_LOCAL), tuple.into_obj().into_word())
    }

    /// The list is in `a`.
    pub fn append(cx) {
        match exact::<List>(*cx.a()).filter(|list| list.has_room()) {
            Some(list) => {
                std::mem::forget(list.push_within_capacity(Obj::from_word(cx.own(cx.b(), OWNS_B))));
                cx.next()
            }
            None => cx.defer(grow_and_append),
        }
    }
}

unsafe fn container<'a, T: Payload>(cx: Cx) -> PyResult<&'a T> {
    Obj::borrow_word(&*cx.a()).parse()
}

slow! {
    pub fn subscript(cx) {
        let (key, container) = (cx.take_c(), cx.take_b());
        let item = match container.exact::<Dict>() {
            Some(dict) => {
                cx.learn(if key.ready_hash().is_some() || key.exact::<Str>().is_some() { index_handler::<DICT>(cx.instr()) } else { subscript });
                dict.get(&key)?.ok_or_else(|| exc::KeyError.with(&key))?
            }
            None if let Some(Slice { start, stop, step }) = exact::<Slice>(key.word()) => {
                cx.learn(subscript);
                slices::take_plainly(&container, [start, stop, step]).map_or_else(|| container.get_item(&key), Ok)?
            }
            None => {
                let is_text = key.word().is_int() && (container.exact::<Str>().is_some() || container.exact::<Bytes>().is_some());
                cx.learn(if is_text { index_handler::<TEXT>(cx.instr()) } else { subscript_handler(cx.instr()) });
                container.get_item(&key)?
            }
        };
        drop((container, key));
        Ok(cx.store(item))
    }

    pub fn store_item(cx) {
        let (key, container, value) = (cx.take_c(), cx.take_b(), Obj::from_word(cx.own(*cx.a(), OWNS_A)));
        match container.exact::<Dict>() {
            Some(dict) => dict.set(key, value)?,
            None => container.set_item(&key, &value)?,
        }
        Ok(cx.following())
    }

    pub fn build_tuple(cx) {
        let tuple = Tuple::from_fn(cx.instr().c.into(), |index| Obj::from_word(cx.take_from_run(cx.instr().b, index)));
        Ok(cx.store(tuple.into()))
    }

    pub fn build_list(cx) {
        let items = (0..usize::from(cx.instr().c)).map(|index| Obj::from_word(cx.take_from_run(cx.instr().b, index)));
        let mut storage = List::storage(items.len()).unwrap_or_default();
        storage.extend(items);
        Ok(cx.store(List::new(storage).into()))
    }

    pub fn grow_and_append(cx) {
        let item = cx.take_b();
        container::<List>(cx)?.push(item).map(|()| cx.following())
    }

    pub fn add_to_set(cx) {
        let item = cx.take_b();
        container::<Set>(cx)?.add(item).map(|_| cx.following())
    }

    pub fn add_to_dict(cx) {
        let (value, key) = (cx.take_c(), cx.take_b());
        container::<Dict>(cx)?.set(key, value).map(|()| cx.following())
    }
}
