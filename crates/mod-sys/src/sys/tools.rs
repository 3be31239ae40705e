//! `sys._jit` and `sys.monitoring`, which the standard library reads at import.
//!
//! Invariant: no monitoring event is ever raised, so claiming a tool id fails.

use krait_object::prelude::*;

/// Each has the bit of its position.
const EVENTS: &str = "PY_START PY_RESUME PY_RETURN PY_YIELD CALL LINE INSTRUCTION JUMP BRANCH_LEFT BRANCH_RIGHT \
    STOP_ITERATION RAISE EXCEPTION_HANDLED PY_UNWIND PY_THROW RERAISE C_RETURN C_RAISE BRANCH";

pub fn fill(sys: &Ref<Module>) -> PyResult<()> {
    let [jit, monitoring, events] =
        ["sys._jit", "sys.monitoring", "sys.monitoring.events"].map(|name| Module::new(name.into_obj()));
    let (jit, monitoring, events) = (jit?, monitoring?, events?);
    jit.add_functions::<Jit>()?;
    monitoring.add_functions::<Monitoring>()?;
    let tools = [("DEBUGGER_ID", 0), ("COVERAGE_ID", 1), ("PROFILER_ID", 2), ("OPTIMIZER_ID", 5)];
    tools.into_iter().try_for_each(|(name, id)| monitoring.set(name, id))?;
    ["DISABLE", "MISSING"].into_iter().try_for_each(|name| monitoring.set(name, Ref::new(Object)))?;
    EVENTS.split(' ').enumerate().try_for_each(|(bit, name)| events.set(name, 1 << bit))?;
    events.set("NO_EVENTS", 0)?;
    monitoring.set("events", events)?;
    sys.set("monitoring", monitoring)?;
    sys.set("_jit", jit)
}

#[py_functions]
impl Jit {
    /// Whether this interpreter can compile to machine code.
    fn is_available() -> bool {
        false
    }

    /// Whether this process compiles to machine code.
    fn is_enabled() -> bool {
        false
    }

    /// Whether the calling frame runs as machine code.
    fn is_active() -> bool {
        false
    }
}

#[py_functions]
impl Monitoring {
    /// Raise NotImplementedError: monitoring is not available.
    fn use_tool_id(_tool_id: i32, _name: &Obj) -> PyResult<()> {
        Err(error!(NotImplementedError, "krait does not support sys.monitoring"))
    }

    /// The name of the tool that holds an id, or None.
    fn get_tool(_tool_id: i32) {}
}
