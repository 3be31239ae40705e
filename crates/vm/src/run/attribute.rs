//! Loading attributes and methods. The object is in `b`.
//!
//! A site starts with one plan: its guard in `x` and its detail in `y`. If it
//! then meets other instances with the same kind of access, `x` points at a table of choices.
//! After that it uses the shared cache, with its name in `y`. A site that is `AS_METHOD` fills `a`
//! and the register after it: with a function and its receiver, or with the attribute and a null.

use krait_object::class::attributes::Attributes;
use krait_object::class::{Slot, flags};
use krait_object::native::Getter;
use krait_object::types::descriptors::SlotWrapper;
use krait_object::types::{ClassMethod, MethodDescriptor, Property, StaticMethod};

use super::attribute_cache::{
    Access, LOADS, Plan, add_choice, choose, guard_of, plan_class_load, plan_load, shaped_guard_holds,
};
use super::context::{exact, is_last_reference, release_and_store};
use super::prelude::*;
use crate::Function;
use crate::language::{Super, quick};

/// In `n`. The two bits above say what the site's cache is, and the rest count misses.
pub const AS_METHOD: u8 = 1;
pub(super) const ONE_SHAPE: u8 = 2;
pub(super) const TABLE: u8 = 4;
const ONE_MISS: u8 = 8;
const SHARED: u8 = 12 * ONE_MISS;

impl Cx {
    #[inline(always)]
    unsafe fn as_method(self) -> bool {
        self.instr().n & AS_METHOD != 0
    }

    /// Counts a miss, and says whether the site should use the shared cache from now on.
    pub(super) unsafe fn misses_too_often(self) -> bool {
        self.instr().n += if self.instr().n < SHARED { ONE_MISS } else { 0 };
        self.instr().n >= SHARED
    }

    /// Records what kind of cache the site has, and returns the kind it had.
    pub(super) unsafe fn replace_cache_kind(self, kind: u8) -> u8 {
        let old = self.instr().n & (ONE_SHAPE | TABLE);
        self.instr().n ^= old ^ kind;
        old
    }

    /// Ends a fast handler by following a plan whose guard holds.
    #[inline(always)]
    unsafe fn follow(self, object: Word, plan: Plan) -> Next {
        match plan.access {
            Access::Method if self.as_method() => self.put_method(object, Word(plan.detail), self.has(OWNS_B)),
            Access::Property => self.call_getter(object, Word(plan.detail)),
            Access::Getter => call_native_getter(self.ip, self.fp, plan.detail),
            _ if let Some(value) = stored_value(object, plan) => self.put_any_attribute(object, value),
            _ => self.defer(look_up),
        }
    }

    /// Ends a fast handler with an attribute that the object or its class holds.
    #[inline(always)]
    unsafe fn put_attribute(self, object: Word, value: Word, owned: bool, to_local: bool, as_method: bool) -> Next {
        value.retain();
        if as_method {
            self.a().add(1).write(Word::EMPTY);
        }
        if owned && !to_local {
            self.a().write(value);
            return self.release_then(object, self.ip.add(1));
        }
        if owned && is_last_reference(object) {
            // The variable's old value and the object may both need destroying.
            return release_and_store(self.ip, self.fp, object, value);
        }
        if owned {
            object.release_pointer();
        }
        self.put(to_local, value)
    }

    #[inline(always)]
    unsafe fn put_any_attribute(self, object: Word, value: Word) -> Next {
        self.put_attribute(object, value, self.has(OWNS_B), self.has(TO_LOCAL), self.as_method())
    }

    /// Ends a fast handler with a function and its receiver.
    #[inline(always)]
    unsafe fn put_method(self, object: Word, function: Word, owned: bool) -> Next {
        function.retain_pointer();
        if !owned {
            object.retain_pointer();
        }
        self.a().cast::<[Word; 2]>().write([function, object]);
        self.next()
    }

    /// Ends a fast handler by calling a property's getter, if that is a plain Python function.
    #[inline(always)]
    unsafe fn call_getter(self, object: Word, property: Word) -> Next {
        let getter =
            (*property.pointer().add(1).cast::<Property>()).getter.peek().as_ref().map_or(Word::EMPTY, Obj::word);
        match super::call::callable_at_once(getter, 1).filter(|_| !self.as_method()) {
            Some(body) => {
                let frame = stack::claim(thread(), Ref::from_pointer(getter.retain().pointer()), body, 1);
                (*frame).register(0).write(self.own(object, OWNS_B));
                dispatch(self.enter(frame))
            }
            None => self.defer(look_up),
        }
    }

    /// Stores what a slow handler found.
    unsafe fn store_attribute(self, value: Obj, receiver: Option<Obj>) -> Next {
        if self.as_method() {
            self.a().add(1).write(receiver.map_or(Word::EMPTY, Obj::into_word));
        }
        self.store(value)
    }
}

#[inline(never)]
unsafe extern "C" fn call_native_getter(ip: *mut Instr, fp: *mut Frame, getter: u64) -> Next {
    #[inline(never)]
    unsafe fn call(cx: Cx, getter: Getter) -> Next {
        let result = getter(&cx.take_b());
        result.map_or_else(|error| super::unwind::raise_in(cx.fp, error), |value| cx.store_attribute(value, None))
    }
    (*fp).ip = ip;
    dispatch(call(Cx { ip, fp }, std::mem::transmute::<u64, Getter>(getter)))
}

#[inline(always)]
unsafe fn own_value(object: Word, position: u64) -> Word {
    Attributes::of(object.pointer()).values.get().add(position as usize).read()
}

/// An attribute of a class that is the same whether it is read from the class or from its dict.
#[inline(always)]
unsafe fn plain_class_attribute(class: Word, name: Word) -> Option<Word> {
    let value = (*class.pointer().add(1).cast::<Type>()).cached_lookup(quick::lend(name).cast_unchecked())?;
    let binds_only_instances = |class: &Type| class.has(flags::METHOD_DESCRIPTOR) && class.has(flags::IMMUTABLE);
    let is_plain = |class: &Type| binds_only_instances(class) || !class.slots().has(Slot::Get);
    Some(value).filter(|&value| value != Word::EMPTY && is_plain(quick::lend(value).class()))
}

#[inline(always)]
unsafe fn value_in_dict(object: Word, name: Word) -> Option<Word> {
    Attributes::of(object.pointer()).own_dict()?.locate(&quick::lend(name))?.as_ref().copied()
}

/// The attribute, if a plan says where it lies.
#[inline(always)]
pub unsafe fn stored_value(object: Word, Plan { access, detail }: Plan) -> Option<Word> {
    match access {
        Access::Own => Some(own_value(object, detail)),
        Access::Member => member_value(object, detail),
        Access::Item => (*object.pointer().add(1).cast::<Tuple>()).as_slice().get(detail as usize).map(Obj::word),
        Access::Value => Some(Word(detail)),
        Access::OfClass => plain_class_attribute(object, Word(detail)),
        Access::InDict => value_in_dict(object, Word(detail)),
        _ => None,
    }
}

#[inline(always)]
unsafe fn member_value(object: Word, offset: u64) -> Option<Word> {
    Some(object.pointer().byte_add(offset as usize).cast::<Word>().read()).filter(|word| word.0 != 0)
}

#[inline(always)]
pub(super) unsafe fn version_is(object: Word, guard: u64) -> bool {
    object.is_pointer() && (*object.pointer()).class().version() == guard as u32
}

fast! {
    fn load_own<const OWNED: bool, const LOCAL: bool>(cx) {
        let object = cx.b();
        if object.is_pointer() && shaped_guard_holds(object, &cx.instr().x) {
            return cx.put_attribute(object, own_value(object, cx.instr().y), OWNED, LOCAL, false);
        }
        std::hint::cold_path();
        cx.defer(find_attribute)
    }

    fn load_member<const OWNED: bool, const LOCAL: bool>(cx) {
        let object = cx.b();
        if version_is(object, cx.instr().x) && let Some(value) = member_value(object, cx.instr().y) {
            return cx.put_attribute(object, value, OWNED, LOCAL, false);
        }
        std::hint::cold_path();
        cx.defer(find_attribute)
    }

    fn load_method<const SHAPED: bool, const OWNED: bool>(cx) {
        let object = cx.b();
        if if SHAPED { object.is_pointer() && shaped_guard_holds(object, &cx.instr().x) } else { version_is(object, cx.instr().x) } {
            return cx.put_method(object, Word(cx.instr().y), OWNED);
        }
        std::hint::cold_path();
        cx.defer(find_attribute)
    }

    /// A method of an int or of a float that is no object.
    fn load_number_method<const INT: bool>(cx) {
        if if INT { cx.b().is_int() } else { cx.b().is_float() } { cx.put_method(cx.b(), Word(cx.instr().y), true) } else { cx.defer(find_attribute) }
    }

    fn load_property(cx) {
        if version_is(cx.b(), cx.instr().x) { cx.call_getter(cx.b(), Word(cx.instr().y)) } else { cx.defer(find_attribute) }
    }

    /// The guard is the version of the module's dict, and the detail the address of the value.
    fn load_from_module(cx) {
        let object = cx.b();
        match exact::<Module>(object).and_then(|_| Attributes::of(object.pointer()).own_dict()) {
            Some(dict) if u64::from(dict.version()) == cx.instr().x => cx.put_any_attribute(object, (cx.instr().y as *const Word).read()),
            _ => cx.defer(find_attribute),
        }
    }

    fn load_from_class<const ACCESS: u8>(cx) {
        let (class, guard, attribute) = (cx.b(), cx.instr().x, Word(cx.instr().y));
        if !version_is(class, guard) || (*class.pointer().add(1).cast::<Type>()).version() != (guard >> 32) as u32 {
            return cx.defer(find_attribute);
        }
        let payload = attribute.pointer().wrapping_add(1);
        if ACCESS == Access::Method as u8 {
            let function = (*payload.cast::<ClassMethod>()).function.peek().word();
            return if exact::<Function>(function).is_some() { cx.put_method(class, function, cx.has(OWNS_B)) } else { cx.defer(look_up) };
        }
        cx.put_any_attribute(class, if ACCESS == Access::Value as u8 { attribute } else { (*payload.cast::<StaticMethod>()).function.peek().word() })
    }

    fn choose_own<const OWNED: bool, const LOCAL: bool>(cx) {
        match choose(cx.b(), cx.instr().x) {
            Some(position) => cx.put_attribute(cx.b(), own_value(cx.b(), position), OWNED, LOCAL, false),
            None => cx.defer(find_attribute),
        }
    }

    fn choose_method<const OWNED: bool>(cx) {
        match choose(cx.b(), cx.instr().x) {
            Some(function) => cx.put_method(cx.b(), Word(function), OWNED),
            None => cx.defer(find_attribute),
        }
    }

    fn load_planned<const ACCESS: u8>(cx) {
        let (object, plan) = (cx.b(), Plan { access: std::mem::transmute::<u8, Access>(ACCESS), detail: cx.instr().y });
        if object.is_pointer() && guard_of(object) == cx.instr().x { cx.follow(object, plan) } else { cx.defer(find_attribute) }
    }

    fn load_shared(cx) {
        match cx.b().is_pointer().then(|| LOADS.find(guard_of(cx.b()), cx.instr().y)).flatten() {
            Some(plan) => cx.follow(cx.b(), plan),
            None => cx.defer(find_attribute),
        }
    }

    /// `a` holds `super` and `c` the class. `x` holds the versions of the receiver's class and of that one.
    fn load_super_method(cx) {
        let (builtin, class, object, guard) = (*cx.a(), cx.c(), cx.b(), cx.instr().x);
        let same_class = class.is_pointer() && (*class.pointer()).class().holds::<Type>() && (*class.pointer().add(1).cast::<Type>()).version() == (guard >> 32) as u32;
        if builtin.pointer().cast_const() != Super::static_type().address() || !version_is(object, guard) || !same_class {
            return cx.defer(find_in_super);
        }
        // The receiver's class inherits from this one, and so keeps it alive.
        class.release_pointer();
        cx.put_method(object, Word(cx.instr().y), cx.has(OWNS_B))
    }
}

/// The `x`, `y` and handler for a site that has so far seen few kinds of object.
unsafe fn specialize(cx: Cx, object: &Obj, name: &Ref<Str>) -> Option<(u64, u64, Handler)> {
    let (owned, to_local, as_method) = (cx.has(OWNS_B), cx.has(TO_LOCAL), cx.as_method());
    let had = cx.replace_cache_kind(0);
    if let Some(module) = object.exact::<Module>() {
        let dict = module.dict();
        let usable = dict.ensure_version() != 0
            && !object.class().lookup(name).is_some_and(|found| found.class().is_data_descriptor());
        return Some((dict.version().into(), dict.value_address(name).filter(|_| usable)? as u64, load_from_module));
    }
    if let Some(class) = object.cast::<Type>() {
        let (guard, Plan { access, detail }) = plan_class_load(class, name)?;
        return Some((
            guard,
            detail,
            match access {
                Access::Method if as_method => load_from_class::<{ Access::Method as u8 }>,
                Access::Property => load_from_class::<{ Access::Property as u8 }>,
                Access::Value => load_from_class::<{ Access::Value as u8 }>,
                _ => return None,
            },
        ));
    }
    let (Plan { access, detail }, guard) = (plan_load(object, name), guard_of(object.word()));
    let is_shaped = Attributes::of_object(object).is_some();
    if is_shaped && access == if as_method { Access::Method } else { Access::Own } {
        cx.replace_cache_kind(if had == 0 { ONE_SHAPE } else { TABLE });
        if had != 0 {
            let handler = if as_method { pick!(choose_method, owned) } else { pick!(choose_own, owned, to_local) };
            return add_choice(cx, had == TABLE, (guard, detail)).then(|| (cx.instr().x, 0, handler));
        }
    }
    let handler = match (access, as_method) {
        (Access::Own, false) => pick!(load_own, owned, to_local),
        (Access::Member, false) => pick!(load_member, owned, to_local),
        (Access::Method, true) => pick!(load_method, is_shaped, owned),
        (Access::Property, false) => load_property,
        (Access::Own, true) => load_planned::<{ Access::Own as u8 }>,
        (Access::Value, _) => load_planned::<{ Access::Value as u8 }>,
        (Access::Item, _) => load_planned::<{ Access::Item as u8 }>,
        (Access::InDict, _) => load_planned::<{ Access::InDict as u8 }>,
        (Access::Getter, _) => load_planned::<{ Access::Getter as u8 }>,
        _ => return None,
    };
    Some((guard, detail, handler))
}

unsafe fn load_by_name(cx: Cx, name: &Ref<Str>) -> PyResult<Next> {
    let object = cx.take_b();
    if let Some(method) = cx.as_method().then(|| object.unbound_method(name)).flatten()
        && method.exact::<MethodDescriptor>().is_none_or(|method| object.class().is_subclass(&method.owner))
    {
        return Ok(cx.store_attribute(method, Some(object)));
    }
    let value = { object }.get_attr(name)?;
    Ok(cx.store_attribute(value, None))
}

slow! {
    /// The first execution, and every miss.
    pub fn find_attribute(cx) {
        let (word, name) = (cx.b(), cx.name());
        let object = Obj::borrow_word(&word);
        // A module's dict gets new versions while the program starts, which says nothing about the site.
        let shared = word.is_pointer() && (cx.instr().n >= SHARED || object.exact::<Module>().is_none()) && cx.misses_too_often();
        match (word.is_pointer() && !shared).then(|| specialize(cx, object, name)) {
            Some(Some((x, y, handler))) => {
                (cx.instr().x, cx.instr().y) = (x, y);
                cx.learn(handler);
            }
            _ if word.is_pointer() => {
                let plan = plan_load(object, name);
                cx.replace_cache_kind(0);
                LOADS.remember(guard_of(word), name, plan);
                cx.instr().y = name.as_obj().word().0;
                cx.learn(load_shared);
            }
            _ if cx.as_method() && let Plan { access: Access::Method, detail } = plan_load(object, name) => {
                cx.replace_cache_kind(0);
                cx.instr().y = detail;
                cx.learn(pick!(load_number_method, word.is_int()));
            }
            _ => {}
        }
        load_by_name(cx, name)
    }

    /// For a site that sees many classes, and has no handler of its own to learn with.
    pub fn load_from_any(cx) {
        let (word, name) = (cx.b(), cx.name());
        if word.is_pointer() {
            let Plan { access, detail } = LOADS.plan(word, name);
            if access == Access::Method && cx.as_method() {
                return Ok(cx.store_attribute(Obj::from_word(Word(detail).retain()), Some(cx.take_b())));
            }
            if let Some(value) = stored_value(word, Plan { access, detail }) {
                let value = Obj::from_word(value.retain());
                drop(cx.take_b());
                return Ok(cx.store_attribute(value, None));
            }
        }
        load_by_name(cx, name)
    }

    pub fn look_up(cx) {
        load_by_name(cx, cx.name())
    }

    pub fn find_in_super(cx) {
        let (object, class, builtin) = (cx.take_b(), cx.take_c(), Obj::from_word(*cx.a()));
        let arg = cx.frame().site().arg as usize;
        let name = cx.frame().code().names()[arg >> 2].cast_unchecked();
        if let Some(start) = class.cast::<Type>().filter(|start| cx.as_method() && builtin.is(Super::class().as_obj()) && object.class().is_subclass(start))
            && !object.is_a::<Type>()
            && let Some(method) = Super::find_after(start, object.class(), name)
            && (method.exact::<Function>().is_some() || method.exact::<MethodDescriptor>().is_some_and(|method| object.class().is_subclass(&method.owner)) || method.exact::<SlotWrapper>().is_some())
        {
            if object.class().ensure_version() != 0 && start.ensure_version() != 0 {
                let guard = u64::from(object.class().version()) | u64::from(start.version()) << 32;
                (cx.instr().x, cx.instr().y) = (guard, method.word().0);
                cx.learn(load_super_method);
            }
            return Ok(cx.store_attribute(method, Some(object)));
        }
        let value = Super::load(&builtin, class, object, name, arg & 2 != 0)?;
        Ok(cx.store_attribute(value, None))
    }
}
