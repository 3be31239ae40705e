//! Jumps that a debugger asks for by assigning to `f_lineno`.
//!
//! Invariant: a frame jumps only to where the value stack holds a prefix of what it holds now.

use krait_bytecode::Opcode;
use krait_object::prelude::*;
use krait_object::value::Word;

use super::{Event, Tracers};
use crate::frame::{Frame, innermost};
use crate::translate::flow::{self, Flow, NOWHERE};

/// What a position of the value stack holds.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Value,
    Iterator,
    Exception,
    Position,
    Null,
}

/// The kinds on the stack before each op that can be reached.
fn stacks(Flow { ops, catchers, .. }: &Flow) -> Vec<Option<Vec<Kind>>> {
    let (mut known, mut pending) = (vec![None; ops.len()], vec![(0, Vec::new())]);
    while let Some((index, mut stack)) = pending.pop() {
        let Some(place @ None) = known.get_mut(index) else { continue };
        *place = Some(stack.clone());
        let op = ops[index];
        if let Some(catcher) = catchers.get(usize::from(op.catcher).wrapping_sub(1)) {
            let mut caught = stack.clone();
            caught.resize(catcher.depth.into(), Kind::Value);
            caught.extend(catcher.pushes_position.then_some(Kind::Position).into_iter().chain([Kind::Exception]));
            pending.insert(0, (catcher.target as usize, caught));
        }
        let (popped, pushed) = op.opcode.stack_use(op.arg, false);
        let depth = stack.len() - popped as usize + pushed as usize;
        match op.opcode {
            Opcode::Swap => stack.swap(depth - 1, depth - op.arg as usize),
            Opcode::Copy => stack.push(stack[stack.len() - op.arg as usize]),
            Opcode::GetIter | Opcode::GetAiter => stack[depth - 1] = Kind::Iterator,
            Opcode::PushExcInfo => stack.push(Kind::Exception),
            Opcode::PushNull => stack.push(Kind::Null),
            Opcode::LoadGlobal | Opcode::LoadAttr if op.arg & 1 != 0 => {
                stack.resize(depth - 1, Kind::Value);
                stack.push(Kind::Null);
            }
            _ => stack.resize(depth, Kind::Value),
        }
        pending.extend((op.target != NOWHERE).then(|| (op.target as usize, stack.clone())));
        pending.extend(op.opcode.falls_through().then_some((index + 1, stack)));
    }
    known
}

/// The places of the stack where handlers remember an instruction, before the one at an offset.
pub(crate) fn saved_positions(code: &crate::Code, offset: u32) -> Vec<usize> {
    let Ok(flow) = flow::analyze(code.view()) else { return Vec::new() };
    let kinds = stacks(&flow).into_iter().nth(flow.ops.partition_point(|op| op.offset < offset)).flatten();
    let places = kinds.into_iter().flatten().enumerate();
    places.filter_map(|(place, kind)| (kind == Kind::Position).then_some(place)).collect()
}

fn fits(from: &[Kind], to: &[Kind]) -> bool {
    to.len() <= from.len()
        && from
            .iter()
            .zip(to)
            .all(|(&from, &to)| from == to || to == Kind::Null || (to == Kind::Value && from != Kind::Null))
}

fn refusal(to: Option<&Vec<Kind>>) -> &'static str {
    match to.map(|stack| stack.last()) {
        None => "can't jump to unreachable code",
        Some(Some(Kind::Exception)) => "can't jump into an 'except' block as there's no exception",
        Some(Some(Kind::Position)) => "can't jump into a re-raising block as there's no location",
        Some(Some(Kind::Iterator)) => "can't jump into the body of a for loop",
        Some(_) => "incompatible stacks",
    }
}

/// # Safety
/// The frame must be alive.
pub(crate) unsafe fn jump_to_line(fp: *mut Frame, wanted: i32) -> PyResult<()> {
    // SAFETY: the caller's promise.
    let frame = unsafe { &*fp };
    let (code, body) = (frame.code(), frame.body());
    let is_running = std::iter::successors(Some(innermost()), |&inner| {
        // SAFETY: the frames of this thread's chain are running.
        unsafe { inner.as_ref() }.map(|inner| inner.back)
    })
    .any(|running| running == fp);
    match thread().state::<Tracers>().handling.get() {
        None => return Err(value_error!("f_lineno can only be set in a trace function")),
        Some(Event::Start) => return Err(value_error!("can't jump from the 'call' trace event of a new frame")),
        Some(Event::Line | Event::SameLine | Event::Jump | Event::BranchLeft | Event::BranchRight)
            if is_running && crate::run::probe::is_at_probe(frame) => {}
        Some(_) => return Err(value_error!("can only jump from a 'line' trace event")),
    }
    if wanted < code.first_line as i32 {
        return Err(value_error!("line {wanted} comes before the current code block"));
    }
    let flow = flow::analyze(code.view()).map_err(|fault| error!(SystemError, "{}", fault.0))?;
    let lines: Vec<_> =
        flow.ops.iter().map(|op| code.line_at(op.offset).filter(|_| op.opcode != Opcode::EndAsyncFor)).collect();
    let line = lines.iter().flatten().filter(|&&line| line >= wanted).min();
    let line = *line.ok_or_else(|| value_error!("line {wanted} comes after the current code block"))?;
    let begins_line =
        |&index: &usize| lines[index] == Some(line) && lines[..index].iter().rev().flatten().next() != Some(&line);
    let (stacks, starts): (_, Vec<_>) = (stacks(&flow), (0..lines.len()).filter(begins_line).collect());
    let here = flow.ops.partition_point(|op| op.offset < frame.site().offset);
    let from = stacks[here].as_deref().unwrap_or_default();
    // The prologue, which has no probes, has been done already.
    let usable = |&start: &usize| {
        (start..lines.len())
            .find(|&index| body.probe_of(index).is_some())
            .filter(|&index| stacks[index].as_ref().is_some_and(|to| fits(from, to)))
    };
    let target = starts.iter().rev().filter_map(usable).max_by_key(|&index| flow.ops[index].depth);
    let (target, probe) = target
        .and_then(|index| Some((index, body.probe_of(index)?)))
        .ok_or_else(|| exc::ValueError.with(refusal(starts.last().and_then(|&start| stacks[start].as_ref()))))?;
    let unbound: Vec<_> = (0..code.local_names().len()).filter(|&index| frame.local(index).is_none()).collect();
    if !unbound.is_empty() {
        let plural = if unbound.len() == 1 { "" } else { "s" };
        interpreter()
            .warn(&exc::RuntimeWarning, &format!("assigning None to {} unbound local{plural}", unbound.len()))?;
    }
    // SAFETY: at a probe the whole stack is owned. The frame moves to the target, whose site no longer
    // claims the values above it, before any of them is released.
    unsafe {
        unbound
            .into_iter()
            .filter(|&index| frame.local(index).is_none())
            .for_each(|index| frame.register(index).write(none().into_word()));
        (*fp).ip = probe;
        for position in (flow.ops[target].depth as usize..from.len()).rev() {
            let value = Obj::from_word(frame.register(body.locals + position).replace(Word::EMPTY));
            if from[position] == Kind::Exception {
                crate::run::unwind::restore_handled(fp, value);
            }
        }
    }
    Ok(())
}
