//! Raising exceptions, finding their catchers, and the state of the one being handled.
//!
//! Where CPython's bytecode keeps an instruction's offset on the stack, to restore `f_lasti` when
//! it raises again, this machine keeps the index of the register instruction.

use super::prelude::*;
use super::{leave, resume, stop};
use crate::Traceback;
use crate::frame::HANDLING;
use crate::generator::stop_iteration_value;
use crate::language::handling;
use crate::tracing::{Event, fire, is_watching};

/// Raises an exception at the frame's saved `ip`.
#[cold]
#[inline(never)]
pub unsafe fn raise_in(fp: *mut Frame, error: Exc) -> Next {
    Traceback::record(&error, fp);
    unwind(fp, announced(fp, Event::Raise, error), None)
}

/// Tells whoever is watching about an exception. If that fails, the failure takes its place.
#[inline(always)]
pub(super) unsafe fn announced(fp: *mut Frame, event: Event, error: Exc) -> Exc {
    if is_watching() {
        fire(fp, event, (*fp).site().offset, std::slice::from_ref(error.as_obj())).err().unwrap_or(error)
    } else {
        error
    }
}

unsafe fn raise_again(fp: *mut Frame, error: Exc, first_raised_at: Option<*mut Instr>) -> Next {
    unwind(fp, announced(fp, Event::Reraise, error), first_raised_at)
}

/// Goes back to the exception that was being handled before, as the stack recorded it.
pub(crate) unsafe fn restore_handled(fp: *mut Frame, previous: Obj) {
    match previous.downcast() {
        Err(_) if (*fp).has(HANDLING) => leave_handlers(fp),
        previous => thread().handled.set(previous.ok()),
    }
}

/// Goes to the nearest catcher, leaving frames that have none.
unsafe fn unwind(mut fp: *mut Frame, mut error: Exc, mut first_raised_at: Option<*mut Instr>) -> Next {
    loop {
        let (body, site) = ((*fp).body(), (*fp).site());
        let catcher = body.catchers.get(usize::from(site.catcher).wrapping_sub(1));
        (*fp).release_stack(catcher.map_or(0, |catcher| catcher.depth.into()));
        (*fp).ip = first_raised_at.take().unwrap_or((*fp).ip);
        error = announced(fp, if catcher.is_some() { Event::Handled } else { Event::Unwind }, error);
        if let Some(catcher) = catcher {
            let stack = (*fp).register(body.locals);
            // The instruction may have consumed operands that the catcher expects to find.
            (site.depth..catcher.depth).for_each(|position| stack.add(position.into()).write(NONE.word()));
            let top = stack.add(catcher.depth.into());
            top.write(Word::small(body.index_of((*fp).ip) as i64));
            top.add(catcher.pushes_position.into()).write(error.into_obj().into_word());
            return Next { ip: body.entry.add(catcher.target as usize), fp };
        }
        let (back, link, _) = leave::pop(fp);
        if link == Link::Native {
            return stop(Err(error));
        }
        fp = back;
        Traceback::record(&error, fp);
        error = announced(fp, Event::Raise, error);
    }
}

/// Gives the caller its handled exception back, when a generator leaves its outermost handler.
#[inline(always)]
pub(super) unsafe fn leave_handlers(fp: *mut Frame) {
    if (*fp).has(HANDLING) {
        resume::swap_handled(fp);
        (*fp).status.flags &= !HANDLING;
        (*fp).extra.release();
    }
}

impl Cx {
    /// Consumes the last `N` of the `c` operands that start at `b`.
    unsafe fn take_last<const N: usize>(self) -> [Obj; N] {
        self.register(self.instr().b + self.instr().c).sub(N).cast::<[Obj; N]>().read()
    }
}

fn exception(value: Obj) -> PyResult<Exc> {
    value
        .downcast()
        .map_err(|other| error!(SystemError, "an exception was expected on the stack, not {}", other.class().name()))
}

slow! {
    pub fn raise(cx) {
        Err(match cx.instr().c {
            0 => match thread().handled.get() {
                Some(error) => return Ok(raise_again(cx.fp, error, None)),
                None => error!(RuntimeError, "No active exception to reraise"),
            },
            1 => {
                let [value] = cx.take_last();
                handling::exception_to_raise(value, None)?
            }
            _ => {
                let [value, cause] = cx.take_last();
                handling::exception_to_raise(value, Some(cause))?
            }
        })
    }

    /// With more operands than the exception, the first says where it was first raised.
    pub fn reraise(cx) {
        let ([error], body) = (cx.take_last(), cx.frame().body());
        let index = Some(cx.b()).filter(|word| cx.instr().c > 1 && word.is_int()).map(|word| word.int() as usize);
        Ok(raise_again(cx.fp, exception(error)?, index.filter(|&index| index < body.sites.len()).map(|index| body.entry.add(index))))
    }

    pub fn end_async_for(cx) {
        let [_, error] = cx.take_last();
        let error = exception(error)?;
        Ok(if error.matches(&exc::StopAsyncIteration) { cx.following() } else { raise_again(cx.fp, error, None) })
    }

    /// A `StopIteration` thrown through a delegate ends the `yield from` with its value.
    pub fn finish_throw(cx) {
        let [_, _, error] = cx.take_last();
        Ok(match stop_iteration_value(exception(error)?) {
            Ok(value) => {
                cx.a().cast::<[Obj; 2]>().write([none(), value]);
                cx.following()
            }
            Err(error) => raise_again(cx.fp, error, None),
        })
    }

    /// Puts the exception that was being handled below the new one.
    pub fn begin_handling(cx) {
        let [error] = cx.take_last();
        let mut previous = thread().handled.replace(Some(exception(error.clone())?));
        if cx.frame().status.in_generator && !cx.frame().has(HANDLING) {
            (*cx.fp).extra = previous.take().map_or(Word::EMPTY, |previous| previous.into_obj().into_word());
            (*cx.fp).status.flags |= HANDLING;
        }
        cx.a().cast::<[Obj; 2]>().write([previous.into_obj(), error]);
        Ok(cx.following())
    }

    pub fn end_handling(cx) {
        let [previous] = cx.take_last();
        restore_handled(cx.fp, previous);
        Ok(cx.following())
    }
}
