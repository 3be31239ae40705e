//! What native code can ask of the running frame.

use krait_object::prelude::*;
use krait_object::state::Thread;

use super::{Frame, FrameObject, innermost};
use crate::Code;

fn with_frame<R>(work: impl FnOnce(&Frame) -> R) -> Option<R> {
    // SAFETY: the innermost frame stays where it is until the native code that it called returns.
    unsafe { innermost().as_ref() }.map(work)
}

pub fn code() -> Option<Ref<Code>> {
    with_frame(|frame| frame.code().clone())
}

pub fn globals() -> Option<Ref<Dict>> {
    with_frame(|frame| frame.function.globals.clone())
}

pub fn builtins() -> Obj {
    with_frame(|frame| frame.function.builtins.clone()).unwrap_or_else(|| interpreter().builtins.to_obj())
}

/// What `locals()` returns: the namespace itself, or a snapshot of a function's variables.
pub fn locals() -> PyResult<Obj> {
    frame(0).ok_or_else(|| error!(SystemError, "frame does not exist"))?.locals_snapshot()
}

/// `sys._getframe(depth)`.
pub fn frame(depth: usize) -> Option<Ref<FrameObject>> {
    frame_of(thread(), depth)
}

/// The frame that is `depth` calls below a thread's innermost one.
pub fn frame_of(thread: &Thread, depth: usize) -> Option<Ref<FrameObject>> {
    let mut frame = thread.frame.get().cast::<Frame>();
    // SAFETY: the frames of a thread's chain are running, and the lock keeps them so.
    unsafe {
        for _ in 0..depth {
            frame = frame.as_ref()?.back;
        }
        (!frame.is_null()).then(|| FrameObject::of(frame))
    }
}

/// Shows `visit` the code and the line of each of a thread's frames, innermost first, until it returns false.
/// It allocates nothing, and `visit` must not run Python code.
pub fn walk(thread: &Thread, visit: &mut dyn FnMut(&Code, Option<i32>) -> bool) {
    // SAFETY: the frames of a thread's chain are running, and the lock keeps them so.
    let follow = |frame: *mut Frame| unsafe { frame.as_ref() };
    std::iter::successors(follow(thread.frame.get().cast()), |frame| follow(frame.back))
        .all(|frame| visit(frame.code(), frame.line()));
}

/// The `__class__` cell's contents and the first argument, for `super()`.
pub(crate) fn class_and_receiver() -> PyResult<(Obj, Obj)> {
    let fault = |reason: &str| error!(RuntimeError, "super(): {reason}");
    let found = with_frame(|frame| {
        let code = frame.code();
        if code.argcount == 0 {
            return Err(fault("no arguments"));
        }
        let receiver = frame.variable(0).ok_or_else(|| fault("arg[0] deleted"))?;
        let index = code.local_names().iter().rposition(|name| name.is(name!("__class__").as_obj()));
        let index = index.filter(|index| index + code.free_count as usize >= code.local_names().len());
        let class = frame
            .variable(index.ok_or_else(|| fault("__class__ cell not found"))?)
            .ok_or_else(|| fault("empty __class__ cell"))?;
        match class.is_a::<Type>() {
            true => Ok((class, receiver)),
            false => Err(fault(&format!("__class__ is not a type ({})", class.class().name()))),
        }
    });
    found.unwrap_or_else(|| Err(fault("no current frame")))
}
