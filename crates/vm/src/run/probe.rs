//! The handlers that run only while code is watched: see `tracing`.
//!
//! A probe has its bytecode instruction's opcode in `n` and argument in `x`; `a` is the first free
//! register.

use krait_bytecode::Opcode;
use krait_bytecode::oparg::resume;

use krait_object::types::BoundMethod;

use super::prelude::*;
use super::{call, unwind};
use crate::generator::{self, stop_iteration_value};
use crate::language::building;
use crate::tracing::{Event, Monitoring, fire, is_watching};
use crate::translate::Entry;
use crate::{Code, Function};

fn is(handler: Handler, other: Handler) -> bool {
    std::ptr::fn_addr_eq(handler, other)
}

pub fn is_at_probe(frame: &Frame) -> bool {
    // SAFETY: a frame that Python code can see has its `ip` saved.
    is(unsafe { (*frame.ip).handler }, probe)
}

impl Body {
    /// The probe before an op, if this is a body with probes and the op has one.
    pub fn probe_of(&self, op: usize) -> Option<*mut Instr> {
        let start = Some(*self.starts.get(op)? as usize).filter(|&start| start < self.sites.len())?;
        // SAFETY: the index is that of an instruction.
        Some(self.entry.wrapping_add(start)).filter(|&instr| is(unsafe { (*instr).handler }, probe))
    }
}

/// Makes every instruction of a code object's usual body divert its frame.
pub fn start_diverting(code: &Code) {
    code.translated().into_iter().for_each(|body| (0..body.sites.len()).for_each(|index| body.displace(index, divert)));
}

/// Moves the frame to the body with probes, with its folded values put on the stack, if it can
/// cross here. Otherwise returns the instruction's own handler.
#[inline(never)]
unsafe fn cross(cx: Cx) -> Result<Next, Handler> {
    let (code, body) = (cx.frame().code(), cx.frame().body());
    let (index, watched) = (body.index_of(cx.ip), code.watched());
    if !is_watching() {
        (0..body.sites.len()).for_each(|index| body.restore(index));
        return Ok(cx.at(cx.ip));
    }
    let (probed, crossing) = watched.crossing(code, index).ok_or_else(|| body.own_handler(index))?;
    let value = |entry: &Entry| match *entry {
        Entry::Owned(register) => *cx.register(register),
        Entry::Borrowed(register) => cx.register(register).read().retain(),
        Entry::Constant(word) => word.retain(),
    };
    let values: Vec<_> = crossing.stack.iter().map(value).collect();
    cx.frame().register(body.locals).copy_from_nonoverlapping(values.as_ptr(), values.len());
    // The frame has come from just before, unless it has only now been entered.
    let start = probed.starts[crossing.op] as usize;
    ((*cx.fp).body, (*cx.fp).ip) = (probed, probed.entry.add(start.saturating_sub(1)));
    Ok(cx.at(probed.entry.add(start)))
}

/// Raises the events that come before a bytecode instruction.
#[inline(never)]
unsafe fn announce(cx: Cx, previous: *mut Instr) -> PyResult<()> {
    use Opcode::*;
    let (frame, instr) = (cx.frame(), *cx.ip);
    let (code, body, offset) = (frame.code(), frame.body(), frame.site().offset);
    let (opcode, before) = (Opcode::from_u8(instr.n).unwrap_or(Nop), body.site(previous));
    let earlier =
        code.view().bytecode().get(before.offset as usize).and_then(|&byte| Opcode::from_u8(byte)).unwrap_or(Nop);
    let stacked = |depth: usize| Obj::from_word(cx.a().sub(depth).read().retain());
    let stop = || crate::Step::Returned(stacked(1)).or_stop().unwrap_or_else(Obj::from);
    let moved = match earlier {
        JumpForward | JumpBackward => Some(Event::Jump),
        ForIter | PopJumpIfTrue | PopJumpIfFalse | PopJumpIfNone | PopJumpIfNotNone => {
            Some(if offset > before.offset + 4 { Event::BranchRight } else { Event::BranchLeft })
        }
        EndSend if opcode == NotTaken => Some(Event::BranchLeft),
        _ => None,
    };
    if let Some(event) = moved.filter(|_| before.offset != offset) {
        let is_skipped = opcode == NotTaken || (opcode == PopIter && earlier == ForIter);
        fire(cx.fp, event, before.offset, &[(offset + if is_skipped { 2 } else { 0 }).into_obj()])?;
        if frame.ip != cx.ip {
            return Ok(());
        }
    }
    if opcode == EndAsyncFor {
        fire(cx.fp, Event::BranchRight, (offset + 2).saturating_sub(2 * instr.x as u32), &[(offset + 2).into_obj()])?;
    }
    if opcode == Resume {
        return fire(
            cx.fp,
            if instr.x as u32 & resume::LOCATION_MASK == resume::AT_START { Event::Start } else { Event::Resume },
            offset,
            &[],
        );
    }
    if frame.line().is_some()
        && !matches!(opcode, EndSend | EndAsyncFor | PopIter if opcode != PopIter || earlier == ForIter)
    {
        let has_begun = earlier == Resume && before.arg & resume::LOCATION_MASK == resume::AT_START;
        if has_begun || code.line_of(body, previous) != frame.line() {
            fire(cx.fp, Event::Line, offset, &[])?;
        } else if earlier == JumpBackward {
            fire(cx.fp, Event::SameLine, offset, &[])?;
        }
    }
    if frame.ip != cx.ip {
        return Ok(());
    }
    fire(cx.fp, Event::Instruction, offset, &[])?;
    match opcode {
        ReturnValue => fire(cx.fp, Event::Return, offset, &[stacked(1)]),
        YieldValue => fire(cx.fp, Event::Yield, offset, &[stacked(1)]),
        EndSend if generator::delegate_frame(&stacked(2)).is_some() => {
            fire(cx.fp, Event::StopIteration, offset, &[stop()])
        }
        EndSend if stacked(2).is_a::<generator::AsyncStep>() => fire(cx.fp, Event::Raise, before.offset, &[stop()]),
        _ => Ok(()),
    }
}

#[inline(never)]
unsafe fn run_probe(cx: Cx) -> Next {
    let previous = std::mem::replace(&mut (*cx.fp).ip, cx.ip);
    let result = if is_watching() { announce(cx, previous) } else { Ok(()) };
    // A trace function may have moved the frame to another probe, whose line it then knows of.
    result.map_or_else(|error| unwind::raise_in(cx.fp, error), |()| cx.at((*cx.fp).ip.add(1)))
}

// These two go back to the run's loop, as speed matters less here than a shallow machine stack.
fast! {
    fn divert(cx) {
        cross(cx).unwrap_or_else(|own| cx.defer(own))
    }

    pub fn probe(cx) {
        run_probe(cx)
    }
}

fn call_values(callable: &Obj, first: Option<&Obj>) -> [Obj; 2] {
    [callable.clone(), first.unwrap_or(&interpreter().state::<Monitoring>().missing).clone()]
}

/// Returns what the events of the call carry.
unsafe fn announce_call(cx: Cx, callable: &Obj, first: Option<&Obj>) -> PyResult<[Obj; 2]> {
    let values = call_values(callable, first);
    fire(cx.fp, Event::Call, cx.frame().site().offset, &values).map(|()| values)
}

unsafe fn announce_result(cx: Cx, values: &[Obj], result: PyResult<Obj>) -> PyResult<Next> {
    fire(
        cx.fp,
        if result.is_ok() { Event::NativeReturn } else { Event::NativeRaise },
        cx.frame().site().offset,
        values,
    )?;
    Ok(cx.store(result?))
}

slow! {
    pub fn call_announced(cx) {
        let word = cx.c();
        let (callable, args) = (Obj::borrow_word(&word), cx.gather(cx.has_receiver()));
        if poll::is_due() {
            super::answer_requests().inspect_err(|_| cx.release_operands(word))?;
        }
        if !is_watching() {
            return call::call_in_general(cx);
        }
        let method = callable.exact::<BoundMethod>();
        let (function, first) = method.map_or((callable, args.all().first()), |method| (&method.function, Some(&method.receiver)));
        announce_call(cx, function, first).inspect_err(|_| cx.release_operands(word))?;
        if function.is_a::<Function>() {
            return call::call_in_general(cx);
        }
        let result = callable.call_args(args);
        // Taken only now, so that the callee sees the same counts of references as when nothing watches.
        let values = call_values(function, first);
        cx.release_operands(word);
        announce_result(cx, &values, result)
    }

    pub fn call_unpacked_announced(cx) {
        let [callable, _, positional, keywords] = &mut *cx.register(cx.instr().b).cast::<[Obj; 4]>();
        let is_native = !callable.is_a::<Function>() && !callable.is_a::<BoundMethod>();
        let merged = building::keyword_arguments(callable, positional, keywords.clone()).map(|merged| *keywords = merged);
        let prepared = merged.and_then(|()| building::positional_arguments(callable, positional.clone())).and_then(|arguments| {
            *positional = arguments.to_obj();
            Ok((announce_call(cx, callable, arguments.first())?, arguments))
        });
        if prepared.is_ok() && !is_native {
            return call::call_with_unpacking(cx);
        }
        let [callable, _, keywords] = [callable, positional, keywords].map(|operand| std::ptr::read(operand));
        let (values, arguments) = prepared?;
        announce_result(cx, &values, callable.call_with_dict(&arguments, keywords.cast::<Dict>().map(|keywords| &**keywords)))
    }

    /// A loop's step, in which the `StopIteration` that ends it can be seen.
    pub fn step_announced(cx) {
        match Obj::borrow_word(&*cx.register(cx.instr().b)).next_or_stop() {
            Ok(Some(item)) => {
                cx.store(item);
                return Ok(cx.at(cx.loop_body()));
            }
            Ok(None) => {}
            Err(error) => {
                stop_iteration_value(error.clone())?;
                fire(cx.fp, Event::Raise, cx.frame().site().offset, &[error.into()])?;
            }
        }
        Ok(cx.target())
    }
}
