//! Audit events: what `sys.addaudithook` lets a program watch.
//!
//! Invariant: while there is no hook, an event's arguments are never built.

use super::Interpreter;
use crate::prelude::*;

#[derive(Default)]
struct Hooks(Guarded<Vec<Obj>>);

impl Interpreter {
    pub fn add_audit_hook(&self, hook: Obj) {
        self.state::<Hooks>().0.borrow_mut().push(hook);
        self.is_audited.set(true);
    }

    /// Passes an event to each hook. `arguments` gives a tuple; an error from a hook must stop the operation.
    #[inline]
    pub fn audit<T: IntoObj>(&self, event: &str, arguments: impl FnOnce() -> T) -> PyResult<()> {
        if self.is_audited.get() { self.call_audit_hooks(event, &arguments().into_obj()) } else { Ok(()) }
    }

    #[cold]
    fn call_audit_hooks(&self, event: &str, arguments: &Obj) -> PyResult<()> {
        let (hooks, event) = (self.state::<Hooks>().0.borrow().clone(), event.into_obj());
        hooks.iter().try_for_each(|hook| hook.call2(&event, arguments).map(drop))
    }
}
