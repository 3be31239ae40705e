//! Decides where each name lives: first by looking outwards from every scope, then by passing free variables
//! back out to the scopes that own them.
//!
//! Invariant: the outward look sees scopes as written; comprehensions merge into their parents only afterwards.

use rustc_hash::FxHashSet;

use super::usage::*;
use super::{Binding, IMPLICIT_CLASS_CELLS, Scope, ScopeId, ScopeKind, Symbol};
use crate::ast::Location;
use crate::error::bail;
use crate::{Result, with_stack};

type Names<'a> = FxHashSet<&'a str>;

pub(super) fn resolve(scopes: &mut [Scope]) -> Result<()> {
    bind_names(scopes, 0)?;
    propagate_free(scopes, 0);
    Ok(())
}

fn ancestors<'s, 'a>(scopes: &'s [Scope<'a>], id: ScopeId) -> impl Iterator<Item = &'s Scope<'a>> {
    let parent = |scope: &Scope| scope.parent.map(|parent| &scopes[parent]);
    std::iter::successors(parent(&scopes[id]), move |scope| parent(scope))
}

/// How the enclosing function that binds `name` uses it, if there is one.
fn outer_binding(scopes: &[Scope], id: ScopeId, name: &str) -> Option<u16> {
    for scope in ancestors(scopes, id) {
        if scope.is_function_like() {
            match scope.symbol(name).usage {
                usage if usage & GLOBAL != 0 => return None,
                usage if usage & BOUND != 0 && usage & NONLOCAL == 0 => return Some(usage),
                _ => {}
            }
        } else if scope.kind == ScopeKind::Class && IMPLICIT_CLASS_CELLS.contains(&name) {
            return Some(LOCAL);
        }
    }
    None
}

fn bind_names(scopes: &mut [Scope], id: ScopeId) -> Result<()> {
    for index in 0..scopes[id].symbols.len() {
        if let Some((name, symbol)) = scopes[id].symbols.get_index(index) {
            scopes[id].symbols[index].binding = binding_of(scopes, id, name, symbol.usage)?;
        }
    }
    with_stack(|| (0..scopes[id].children.len()).try_for_each(|index| bind_names(scopes, scopes[id].children[index])))
}

fn binding_of(scopes: &[Scope], id: ScopeId, name: &str, usage: u16) -> Result<Binding> {
    let scope = &scopes[id];
    if usage & NONLOCAL != 0 {
        let declaration =
            || scope.declarations.iter().find(|entry| entry.0 == name).map_or(Location::NONE, |entry| entry.1);
        return match outer_binding(scopes, id, name) {
            _ if usage & GLOBAL != 0 => bail!(declaration(), "name '{name}' is nonlocal and global"),
            _ if id == 0 => bail!(declaration(), "nonlocal declaration not allowed at module level"),
            None => bail!(declaration(), "no binding for nonlocal '{name}' found"),
            Some(outer) if outer & TYPE_PARAMETER != 0 => {
                bail!(declaration(), "nonlocal binding not allowed for type parameter '{name}'")
            }
            Some(_) => Ok(Binding::Free),
        };
    }
    let class = scope.sees_class.then(|| ancestors(scopes, id).find(|outer| outer.kind == ScopeKind::Class)).flatten();
    let in_class = || class.map_or(0, |class| class.symbol(name).usage);
    Ok(match () {
        _ if usage & GLOBAL != 0 => Binding::GlobalExplicit,
        _ if usage & BOUND != 0 => Binding::Local,
        _ if in_class() & GLOBAL != 0 => Binding::GlobalExplicit,
        _ if in_class() & BOUND != 0 && in_class() & NONLOCAL == 0 => Binding::GlobalImplicit,
        _ if outer_binding(scopes, id, name).is_some() => Binding::Free,
        _ => Binding::GlobalImplicit,
    })
}

/// Turns the variables that inner scopes use into cells, and returns the names that this scope needs from outside.
fn propagate_free<'a>(scopes: &mut [Scope<'a>], id: ScopeId) -> Names<'a> {
    let own = scopes[id].symbols.iter().filter(|(_, symbol)| symbol.binding == Binding::Free);
    let mut free: Names = own.map(|(&name, _)| name).collect();
    let mut wanted = Names::default();
    let mut inlined_cells = Names::default();
    for child in std::mem::take(&mut scopes[id].children) {
        let mut child_free = with_stack(|| propagate_free(scopes, child));
        if scopes[child].is_comprehension && !scopes[child].is_generator && !scopes[id].sees_class {
            inline(scopes, id, child, &mut child_free, &mut inlined_cells);
            let grandchildren = scopes[child].children.clone();
            scopes[id].children.extend(grandchildren);
        } else {
            scopes[id].children.push(child);
        }
        wanted.extend(child_free);
    }
    let scope = &mut scopes[id];
    if scope.kind == ScopeKind::Class {
        for (needed, name) in scope.implicit_cells.iter_mut().zip(IMPLICIT_CLASS_CELLS) {
            *needed |= wanted.remove(name);
        }
    }
    let function_like = scope.is_function_like();
    if !wanted.is_empty() || !inlined_cells.is_empty() {
        for (name, symbol) in &mut scope.symbols {
            let inlined_cell = inlined_cells.contains(name);
            if function_like && symbol.binding == Binding::Local && (wanted.remove(name) || inlined_cell) {
                symbol.binding = Binding::Cell;
            }
            if inlined_cell {
                symbol.usage |= COMPREHENSION_CELL;
            }
        }
    }
    let looks_in_class = scope.kind == ScopeKind::Class || scope.sees_class;
    for name in wanted {
        let symbol = scope.symbols.entry(name).and_modify(|symbol| {
            symbol.usage |= if looks_in_class { FREE_IN_METHOD } else { 0 };
        });
        symbol.or_insert(Symbol { usage: 0, binding: Binding::Free });
        free.insert(name);
    }
    free
}

/// Gives `parent` the names of a comprehension that runs in its frame.
fn inline<'a>(scopes: &mut [Scope<'a>], parent: ScopeId, id: ScopeId, free: &mut Names<'a>, cells: &mut Names<'a>) {
    scopes[id].is_inlined = true;
    let in_class = scopes[parent].kind == ScopeKind::Class;
    let mut symbols = std::mem::take(&mut scopes[id].symbols);
    symbols.retain(|&name, &mut mut symbol| {
        if symbol.usage & PARAMETER != 0 {
            return true;
        }
        if symbol.binding == Binding::Cell || symbol.usage & COMPREHENSION_CELL != 0 {
            cells.insert(name);
        }
        let captured = || scopes[id].children.iter().any(|&child| scopes[child].symbol(name).binding == Binding::Free);
        let class_cell = in_class && symbol.binding == Binding::Free && IMPLICIT_CLASS_CELLS.contains(&name);
        let owned_by_parent = !in_class && scopes[parent].symbol(name).usage & BOUND != 0;
        if (class_cell || owned_by_parent) && !captured() {
            free.remove(name);
        }
        if class_cell {
            symbol.binding = Binding::GlobalImplicit;
        }
        scopes[parent].symbols.entry(name).or_insert(symbol);
        !class_cell
    });
    scopes[id].symbols = symbols;
}
