//! Globals, names and cells.
//!
//! A cached global has the address of its value in `x`. `y` holds the version of the globals and,
//! for a builtin, above it that of the builtins. `n` is 1 if a namespace comes first; the cache is
//! then used only while that namespace is the globals.

use std::mem::ManuallyDrop;

use super::context::exact;
use super::moves::raise_unbound;
use super::prelude::*;
use crate::CellObject;
use crate::language::namespaces;

pub fn load_cell_handler(to_local: bool) -> Handler {
    pick!(load_cell, to_local)
}

#[inline(always)]
unsafe fn cache_holds(cx: Cx, namespace: Option<Word>) -> bool {
    let globals = &cx.frame().function.globals;
    globals.version() == cx.instr().y as u32 && namespace.is_none_or(|namespace| namespace == globals.as_obj().word())
}

fast! {
    fn load_cached<const NAMED: bool, const BUILTIN: bool, const LOCAL: bool>(cx) {
        let builtins_unchanged = || exact::<Dict>(cx.frame().function.builtins.word()).is_some_and(|builtins| builtins.version() == (cx.instr().y >> 32) as u32);
        if cache_holds(cx, NAMED.then(|| cx.b())) && (!BUILTIN || builtins_unchanged()) {
            return cx.put(LOCAL, (cx.instr().x as *const Word).read().retain());
        }
        std::hint::cold_path();
        cx.defer(find_name)
    }

    fn store_cached<const NAMED: bool>(cx) {
        if !cache_holds(cx, NAMED.then(|| *cx.a())) {
            return cx.defer(assign_name);
        }
        cx.release_then((cx.instr().x as *mut Word).replace(cx.own(cx.b(), OWNS_B)), cx.ip.add(1))
    }

    fn load_cell<const LOCAL: bool>(cx) {
        match exact::<CellObject>(cx.b()).and_then(|cell| cell.contents.get()) {
            Some(value) => cx.put(LOCAL, value.into_word()),
            None => cx.defer(raise_unbound),
        }
    }

    pub fn store_cell(cx) {
        let value = cx.own(cx.b(), OWNS_B);
        let old = exact::<CellObject>(*cx.a()).map_or(value, |cell| cell.contents.replace(Some(Obj::from_word(value))).map_or(Word::EMPTY, Obj::into_word));
        cx.release_then(old, cx.ip.add(1))
    }

    /// Fills the `c` registers from `a` on, which are still unbound.
    pub fn copy_closure(cx) {
        for (index, cell) in cx.frame().function.closure.peek().iter().flat_map(|cells| cells.iter()).enumerate() {
            cx.a().add(index).write(cell.word().retain());
        }
        cx.next()
    }
}

/// The namespace that comes before the globals, unless it is the globals.
unsafe fn separate_namespace(cx: Cx) -> Option<Obj> {
    (cx.instr().n != 0)
        .then(|| cx.frame().namespace())?
        .filter(|namespace| !namespace.is(cx.frame().function.globals.as_obj()))
}

/// Caches where a global or a builtin is. The first execution only counts, as much code runs once.
unsafe fn cache_name(cx: Cx, name: &Ref<Str>, may_be_builtin: bool) -> Option<bool> {
    let function = &cx.frame().function;
    let globals = function.globals.as_obj().exact::<Dict>().filter(|_| std::mem::replace(&mut cx.instr().c, 1) != 0)?;
    let mut versions = Some(u64::from(globals.ensure_version())).filter(|&version| version != 0)?;
    let (address, is_builtin) = match globals.value_address(name) {
        Some(address) => (address, false),
        None => {
            let builtins = function
                .builtins
                .exact::<Dict>()
                .filter(|builtins| may_be_builtin && builtins.ensure_version() != 0)?;
            versions |= u64::from(builtins.version()) << 32;
            (builtins.value_address(name)?, true)
        }
    };
    (cx.instr().x, cx.instr().y) = (address as u64, versions);
    Some(is_builtin)
}

slow! {
    pub fn find_name(cx) {
        let (name, function) = (cx.name(), &cx.frame().function);
        let value = match separate_namespace(cx) {
            Some(namespace) => namespaces::load_name(function, &namespace, name)?,
            None => {
                if let Some(is_builtin) = cache_name(cx, name, true) {
                    cx.learn(pick!(load_cached, cx.instr().n != 0, is_builtin, cx.has(TO_LOCAL)));
                }
                namespaces::load_global(function, name)?
            }
        };
        Ok(cx.store(value))
    }

    pub fn assign_name(cx) {
        let (name, value, globals) = (cx.name(), cx.take_b(), &cx.frame().function.globals);
        match separate_namespace(cx).or_else(|| (cx.instr().n != 0).then(|| globals.to_obj()).filter(|globals| globals.exact::<Dict>().is_none())) {
            Some(ref namespace) if let Some(dict) = namespace.exact::<Dict>() => dict.set(name.to_obj(), value)?,
            Some(namespace) => namespace.set_item(name.as_obj(), &value)?,
            None => {
                globals.set(name.to_obj(), value)?;
                if cache_name(cx, name, false).is_some() {
                    cx.learn(pick!(store_cached, cx.instr().n != 0));
                }
            }
        }
        Ok(cx.following())
    }

    pub fn make_cell(cx) {
        let contents = ManuallyDrop::new(Obj::from_word(*cx.a()));
        cx.a().write(CellObject::new((contents.word() != Word::EMPTY).then(|| ManuallyDrop::into_inner(contents))).into_obj().into_word());
        Ok(cx.following())
    }
}
