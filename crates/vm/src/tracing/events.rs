//! Delivers an event to the trace function, the profile function and the monitoring tools.

use krait_object::prelude::*;
use krait_object::types::MethodDescriptor;

use super::{Monitoring, Tracers};
use crate::FrameObject;
use crate::frame::Frame;

/// In the order of the bits of `sys.monitoring.events`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Event {
    Start,
    Resume,
    Return,
    Yield,
    Call,
    Line,
    Instruction,
    Jump,
    BranchLeft,
    BranchRight,
    StopIteration,
    Raise,
    Handled,
    Unwind,
    Throw,
    Reraise,
    NativeReturn,
    NativeRaise,
    /// A jump back within one line, which only a trace function hears of. Its bit means both branches.
    SameLine,
}

impl Event {
    pub const COUNT: usize = Self::SameLine as usize + 1;
    /// Those below can be asked of one code object, and switched off for one place.
    pub const LOCAL: usize = Self::Raise as usize;
}

fn call_trace(tracers: &Tracers, frame: &Ref<FrameObject>, event: Event, values: &[Obj]) -> PyResult<()> {
    let (own, value) = (frame.f_trace(), values.first().cloned().unwrap_or_default());
    let (function, name, argument) = match event {
        Event::Start | Event::Resume | Event::Throw => (tracers.trace.get(), name!("call"), none()),
        Event::Line | Event::SameLine if frame.f_trace_lines() => (own, name!("line"), none()),
        Event::Instruction if frame.f_trace_opcodes() => (own, name!("opcode"), none()),
        Event::Return | Event::Yield => (own, name!("return"), value),
        Event::Unwind => (own, name!("return"), none()),
        Event::Raise | Event::StopIteration => {
            let traceback = value.cast::<Exception>().and_then(|error| error.traceback.get());
            (own, name!("exception"), (value.class(), &value, traceback).into_obj())
        }
        _ => return Ok(()),
    };
    match function
        .filter(|function| !function.is_none())
        .map(|function| function.call(&[frame.to_obj(), name.to_obj(), argument]))
    {
        Some(Ok(next)) if !next.is_none() => frame.set_f_trace(Some(next)),
        Some(Err(error)) => {
            tracers.trace.set(None);
            frame.set_f_trace(None);
            return Err(error);
        }
        _ => {}
    }
    Ok(())
}

fn call_profile(
    tracers: &Tracers,
    function: &Obj,
    frame: &Ref<FrameObject>,
    event: Event,
    values: &[Obj],
) -> PyResult<()> {
    let builtin = || match values {
        [callable, _] if callable.is_a::<NativeFunction>() => Some(callable.clone()),
        [method, receiver] if method.is_a::<MethodDescriptor>() => method.bind(Some(receiver), receiver.class()).ok(),
        _ => None,
    };
    let (name, argument) = match event {
        Event::Start | Event::Resume | Event::Throw => (name!("call"), Some(none())),
        Event::Return | Event::Yield => (name!("return"), values.first().cloned()),
        Event::Unwind => (name!("return"), Some(none())),
        Event::Call => (name!("c_call"), builtin()),
        Event::NativeReturn => (name!("c_return"), builtin()),
        Event::NativeRaise => (name!("c_exception"), builtin()),
        _ => return Ok(()),
    };
    argument.map_or(Ok(()), |argument| {
        function.call(&[frame.to_obj(), name.to_obj(), argument]).map(drop).inspect_err(|_| tracers.profile.set(None))
    })
}

fn call_tools(frame: &Frame, event: Event, offset: u32, values: &[Obj]) -> PyResult<()> {
    let (monitoring, code) = (interpreter().state::<Monitoring>(), frame.code());
    let asked_as = if matches!(event, Event::NativeReturn | Event::NativeRaise) { Event::Call } else { event };
    for (id, tool) in monitoring.tools.iter().enumerate().rev().filter(|_| event != Event::SameLine) {
        let wanted = (tool.events.get() | code.watched().events[id].get()) >> asked_as as u32 & 1 != 0;
        let Some(callback) = tool.callbacks[event as usize]
            .get()
            .filter(|_| wanted && !code.watched().disabled.borrow().contains(&(id, asked_as, offset)))
        else {
            continue;
        };
        let place = if event == Event::Line { frame.line().into_obj() } else { offset.into_obj() };
        if callback.call(&[&[code.to_obj(), place], values].concat())?.is(&monitoring.disable) {
            if event as usize >= Event::LOCAL {
                tool.callbacks[event as usize].set(None);
                return Err(value_error!("Cannot disable this kind of event. Callback removed."));
            }
            code.watched().disabled.borrow_mut().insert((id, event, offset));
        }
    }
    Ok(())
}

/// Raises an event at a bytecode offset, with the values that a monitoring callback gets after those.
///
/// # Safety
/// The frame must be the innermost one, with its `ip` saved.
pub(crate) unsafe fn fire(frame: *mut Frame, event: Event, offset: u32, values: &[Obj]) -> PyResult<()> {
    let tracers = thread().state::<Tracers>();
    // SAFETY: the caller's promise.
    tracers.observation.notify(unsafe { &*frame }, event, values);
    if tracers.handling.get().is_some() {
        return Ok(());
    }
    tracers.handling.set(Some(event));
    // SAFETY: the caller's promise; a running frame does not move.
    let (object, frame) = (|| unsafe { FrameObject::of(frame) }, unsafe { &*frame });
    let result = (if tracers.trace.is_some() { call_trace(&tracers, &object(), event, values) } else { Ok(()) })
        .and_then(|()| {
            tracers.profile.get().map_or(Ok(()), |function| call_profile(&tracers, &function, &object(), event, values))
        })
        .and_then(|()| call_tools(frame, event, offset, values));
    tracers.handling.set(None);
    result
}
