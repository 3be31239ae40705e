//! Storing attributes. The object is in `b` and the value in `c`; caches are kept as for loads.

use krait_object::class::attributes::Attributes;
use krait_object::class::shape::Shape;

use super::attribute::{ONE_SHAPE, TABLE, version_is};
use super::attribute_cache::{Access, Plan, STORES, add_choice, choose, guard_of, plan_store, shaped_guard_holds};
use super::context::is_last_reference;
use super::prelude::*;

const OWN: u8 = Access::Own as u8;
const MEMBER: u8 = Access::Member as u8;
const ADD: u8 = Access::Add as u8;

/// Added to the detail of an `Add`, above the shape.
const ADDS: u64 = 1 << 32;

/// Ends a fast handler by following a plan whose guard holds.
#[inline(always)]
unsafe fn follow(cx: Cx, access: u8, detail: u64, owns_object: bool, owns_value: bool) -> Next {
    let (object, value) = (cx.b(), cx.c());
    let attributes = || Attributes::of(object.pointer());
    let longer = Shape(detail as u32);
    if (owns_object && is_last_reference(object))
        || (access == ADD && longer.length() > attributes().capacity.get().into())
    {
        std::hint::cold_path();
        return cx.defer(assign_by_name);
    }
    if !owns_value {
        value.retain();
    }
    if owns_object {
        object.release_pointer();
    }
    let old = match access {
        OWN => attributes().values.get().add(detail as usize).replace(value),
        MEMBER => Some(object.pointer().byte_add(detail as usize).cast::<Word>().replace(value))
            .filter(|old| old.0 != 0)
            .unwrap_or(Word::EMPTY),
        _ => {
            attributes().values.get().add(longer.length() - 1).write(value);
            attributes().shape.set(longer);
            Word::EMPTY
        }
    };
    cx.release_then(old, cx.ip.add(1))
}

fast! {
    fn store_cached<const ACCESS: u8, const OWNS_OBJECT: bool, const OWNS_VALUE: bool>(cx) {
        let object = cx.b();
        if if ACCESS == MEMBER { version_is(object, cx.instr().x) } else { object.is_pointer() && shaped_guard_holds(object, &cx.instr().x) } {
            return follow(cx, ACCESS, cx.instr().y, OWNS_OBJECT, OWNS_VALUE);
        }
        std::hint::cold_path();
        cx.defer(assign_attribute)
    }

    /// A detail is a position, or `ADDS` with the longer shape.
    fn choose_store<const OWNS_OBJECT: bool, const OWNS_VALUE: bool>(cx) {
        match choose(cx.b(), cx.instr().x) {
            Some(detail) if detail < ADDS => follow(cx, OWN, detail, OWNS_OBJECT, OWNS_VALUE),
            Some(detail) => follow(cx, ADD, detail, OWNS_OBJECT, OWNS_VALUE),
            None => cx.defer(assign_attribute),
        }
    }

    fn store_shared(cx) {
        match cx.b().is_pointer().then(|| STORES.find(guard_of(cx.b()), cx.instr().y)).flatten() {
            None => cx.defer(assign_attribute),
            Some(Plan { access: Access::Lookup, .. }) => cx.defer(assign_by_name),
            Some(Plan { access, detail }) => follow(cx, access as u8, detail, cx.has(OWNS_B), cx.has(OWNS_C)),
        }
    }
}

unsafe fn assign(cx: Cx) -> PyResult<Next> {
    let (value, object) = (cx.take_c(), cx.take_b());
    object.set_attr(cx.name(), &value)?;
    Ok(cx.following())
}

slow! {
    /// The first execution, and every miss.
    pub fn assign_attribute(cx) {
        let (word, name, owns_object, owns_value) = (cx.b(), cx.name(), cx.has(OWNS_B), cx.has(OWNS_C));
        if word.is_pointer() {
            let (plan, shared) = (plan_store(Obj::borrow_word(&word), name), cx.misses_too_often());
            let (guard, detail) = (guard_of(word), plan.detail | if plan.access == Access::Add { ADDS } else { 0 });
            let is_shaped = matches!(plan.access, Access::Own | Access::Add) && !shared;
            let had = cx.replace_cache_kind(if is_shaped { ONE_SHAPE } else { 0 });
            if is_shaped && had != 0 && add_choice(cx, had == TABLE, (guard, detail)) {
                cx.replace_cache_kind(TABLE);
                cx.learn(pick!(choose_store, owns_object, owns_value));
                return assign(cx);
            }
            cx.instr().x = guard;
            let handler;
            (cx.instr().y, handler) = match plan.access {
                Access::Own if !shared => (detail, pick!(store_cached[OWN], owns_object, owns_value)),
                Access::Member if !shared => (detail, pick!(store_cached[MEMBER], owns_object, owns_value)),
                Access::Add if !shared => (detail, pick!(store_cached[ADD], owns_object, owns_value)),
                _ => {
                    STORES.remember(guard_of(word), name, plan);
                    (name.as_obj().word().0, store_shared as Handler)
                }
            };
            cx.learn(handler);
        }
        assign(cx)
    }

    pub fn assign_by_name(cx) {
        assign(cx)
    }
}
