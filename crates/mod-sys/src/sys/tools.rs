//! What debuggers and profilers use: trace and profile functions, `sys.monitoring` and `sys._jit`.

use krait_object::prelude::*;
use krait_vm::Code;
use krait_vm::tracing::{self, Event, Monitoring, TOOLS, Tool, Tracers};

/// Each has the bit of its position.
const EVENTS: &str = "PY_START PY_RESUME PY_RETURN PY_YIELD CALL LINE INSTRUCTION JUMP BRANCH_LEFT BRANCH_RIGHT \
    STOP_ITERATION RAISE EXCEPTION_HANDLED PY_UNWIND PY_THROW RERAISE C_RETURN C_RAISE BRANCH";

const BOTH_BRANCHES: u32 = 1 << Event::SameLine as u32;
const AFTER_CALL: u32 = 1 << Event::NativeReturn as u32 | 1 << Event::NativeRaise as u32;

pub fn fill(sys: &Ref<Module>) -> PyResult<()> {
    let [jit, monitoring, events] =
        ["sys._jit", "sys.monitoring", "sys.monitoring.events"].map(|name| Module::new(name.into_obj()));
    let (jit, monitoring, events) = (jit?, monitoring?, events?);
    sys.add_functions::<Tracing>()?;
    jit.add_functions::<Jit>()?;
    monitoring.add_functions::<MonitoringFunctions>()?;
    let tools = [("DEBUGGER_ID", 0), ("COVERAGE_ID", 1), ("PROFILER_ID", 2), ("OPTIMIZER_ID", 5)];
    tools.into_iter().try_for_each(|(name, id)| monitoring.set(name, id))?;
    monitoring.set("DISABLE", &interpreter().state::<Monitoring>().disable)?;
    monitoring.set("MISSING", &interpreter().state::<Monitoring>().missing)?;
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

fn install(field: fn(&Tracers) -> &Field<Option<Obj>>, function: &Obj, everywhere: bool) {
    let mut all = vec![thread().state::<Tracers>()];
    if everywhere {
        interpreter().each_thread(|thread| all.push(thread.state()));
    }
    all.iter().for_each(|tracers| field(tracers).set(Some(function.clone()).filter(|function| !function.is_none())));
    tracing::refresh();
}

#[py_functions]
impl Tracing {
    /// Set the function that this thread calls as each frame begins, or None.
    fn settrace(function: &Obj) {
        install(|tracers| &tracers.trace, function, false);
    }

    /// Set the function that this thread calls at each call and return, or None.
    fn setprofile(function: &Obj) {
        install(|tracers| &tracers.profile, function, false);
    }

    /// Set the trace function of every thread.
    fn _settraceallthreads(function: &Obj) {
        install(|tracers| &tracers.trace, function, true);
    }

    /// Set the profile function of every thread.
    fn _setprofileallthreads(function: &Obj) {
        install(|tracers| &tracers.profile, function, true);
    }

    /// Return this thread's trace function.
    fn gettrace() -> Option<Obj> {
        thread().state::<Tracers>().trace.get()
    }

    /// Return this thread's profile function.
    fn getprofile() -> Option<Obj> {
        thread().state::<Tracers>().profile.get()
    }

    /// Call a function with tracing on, from inside a trace function.
    fn call_tracing(func: &Obj, args: &Tuple) -> PyResult<Obj> {
        let tracers = thread().state::<Tracers>();
        let (handling, result) = (tracers.handling.take(), func.call(args));
        tracers.handling.set(handling);
        result
    }
}

fn tool(id: i32) -> PyResult<&'static Tool> {
    let tools = &interpreter().state::<Monitoring>().tools;
    tools.get(id as usize).ok_or_else(|| value_error!("invalid tool {id} (must be between 0 and {})", TOOLS - 1))
}

fn tool_in_use(id: i32) -> PyResult<&'static Tool> {
    Some(tool(id)?).filter(|tool| tool.name.is_some()).ok_or_else(|| value_error!("tool {id} is not in use"))
}

/// A set of events without those that others imply; it must lie within the first `kinds`.
fn event_set(events: i32, kinds: usize, adjective: &str) -> PyResult<u32> {
    let (given, call) = (events as u32, 1 << Event::Call as u32);
    if given & AFTER_CALL != 0 && given & (AFTER_CALL | call) != AFTER_CALL | call {
        return Err(value_error!("cannot set C_RETURN or C_RAISE events independently"));
    }
    let branches =
        if given & BOTH_BRANCHES == 0 { 0 } else { 1 << Event::BranchLeft as u32 | 1 << Event::BranchRight as u32 };
    let events = given & !(AFTER_CALL | BOTH_BRANCHES) | branches;
    if events >> kinds == 0 { Ok(events) } else { Err(value_error!("invalid {adjective}event set {given:#x}")) }
}

#[py_functions]
impl MonitoringFunctions {
    /// Claim an id for a tool.
    fn use_tool_id(tool_id: i32, name: &Obj) -> PyResult<()> {
        match tool(tool_id)? {
            _ if !name.is_a::<Str>() => Err(value_error!("tool name must be a str")),
            tool if tool.name.is_some() => Err(value_error!("tool {tool_id} is already in use")),
            tool => Ok(tool),
        }
        .map(|tool| tool.name.set(Some(name.clone())))
    }

    /// Drop a tool's events and callbacks.
    fn clear_tool_id(tool_id: i32) -> PyResult<()> {
        let tool = tool(tool_id)?;
        tool.events.set(0);
        tool.callbacks.iter().for_each(|callback| callback.set(None));
        if tool.wants_local.take() {
            tracing::all_code().for_each(|code| code.watched().events[tool_id as usize].set(0));
        }
        tracing::refresh();
        Ok(())
    }

    /// Clear a tool, and give up its id.
    fn free_tool_id(tool_id: i32) -> PyResult<()> {
        Self::clear_tool_id(tool_id)?;
        tool(tool_id).map(|tool| tool.name.set(None))
    }

    /// Return the name of the tool that holds an id, or None.
    fn get_tool(tool_id: i32) -> PyResult<Option<Obj>> {
        Ok(tool(tool_id)?.name.get())
    }

    /// Set a tool's callback for one event, and return the one it had.
    fn register_callback(tool_id: i32, event: i32, func: Obj) -> PyResult<Option<Obj>> {
        let (tool, function) = (tool(tool_id)?, Some(func).filter(|function| !function.is_none()));
        if event.count_ones() != 1 {
            return Err(value_error!("The callback can only be set for one event at a time"));
        }
        if event as u32 == BOTH_BRANCHES {
            [Event::BranchLeft, Event::BranchRight]
                .into_iter()
                .for_each(|branch| tool.callbacks[branch as usize].set(function.clone()));
        }
        Ok(tool
            .callbacks
            .get(event.trailing_zeros() as usize)
            .ok_or_else(|| value_error!("invalid event {event}"))?
            .replace(function))
    }

    /// Return the events that a tool wants from all code.
    fn get_events(tool_id: i32) -> PyResult<u32> {
        Ok(tool(tool_id)?.events.get())
    }

    /// Set the events that a tool wants from all code.
    fn set_events(tool_id: i32, events: i32) -> PyResult<()> {
        let events = event_set(events, Event::COUNT, "")?;
        tool_in_use(tool_id)?.events.set(events);
        tracing::refresh();
        Ok(())
    }

    /// Return the events that a tool wants from one code object.
    fn get_local_events(tool_id: i32, code: &Code) -> PyResult<u32> {
        tool(tool_id).map(|_| code.watched().events[tool_id as usize].get())
    }

    /// Set the events that a tool wants from one code object.
    fn set_local_events(tool_id: i32, code: &Code, events: i32) -> PyResult<()> {
        let (events, tool) = (event_set(events, Event::LOCAL, "local ")?, tool_in_use(tool_id)?);
        code.watched().events[tool_id as usize].set(events);
        tool.wants_local.set(tool.wants_local.get() || events != 0);
        tracing::refresh();
        Ok(())
    }

    /// Switch on again the events that callbacks have disabled.
    fn restart_events() {
        tracing::all_code().for_each(|code| code.watched().disabled.borrow_mut().clear());
    }

    /// Return, for each event that is wanted, a bit for each tool that wants it.
    fn _all_events() -> PyResult<Ref<Dict>> {
        let (wanted, tools) = (Dict::new(), &interpreter().state::<Monitoring>().tools);
        let bits = |event: usize| tools.iter().rev().fold(0, |bits, tool| bits << 1 | tool.events.get() >> event & 1);
        EVENTS
            .split(' ')
            .enumerate()
            .filter(|&(event, _)| bits(event) != 0)
            .try_for_each(|(event, name)| wanted.set_str(name, bits(event)))?;
        Ok(wanted)
    }
}
