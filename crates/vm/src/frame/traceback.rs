//! Tracebacks: the frames that an exception has passed through, outermost first.

use std::cell::Cell;

use krait_object::prelude::*;

use super::{Frame, FrameObject};
use crate::register::{Body, Instr};

const DEEPEST_WITHOUT_MEMORY: isize = 10_000;

/// One step of an exception's path: traceback(tb_next, tb_frame, tb_lasti, tb_lineno).
#[py_class("traceback", symbol = "PyTraceBack_Type")]
pub struct Traceback {
    pub next: Field<Option<Ref<Traceback>>>,
    pub frame: Ref<FrameObject>,
    offset: i32,
    /// The register instruction and its body, unless Python code made this step.
    ip: *const Instr,
    body: *const Body,
    /// -1 until it is asked for.
    line: Cell<i32>,
}

impl Traceback {
    /// Records that an exception has reached a frame.
    ///
    /// # Safety
    /// The frame must be running, with its `ip` saved.
    #[inline]
    pub(crate) unsafe fn record(error: &Exc, frame: *mut Frame) {
        // A step takes more memory than its frame did, so a recursion that used it all is left out.
        if thread().calls_left.get() < interpreter().recursion_limit() - DEEPEST_WITHOUT_MEMORY
            && error.matches(&exc::MemoryError)
        {
            return;
        }
        let next = Field::new(error.traceback.take().and_then(|next| next.downcast().ok()));
        // SAFETY: the caller's promise.
        let (offset, ip, body, frame) =
            unsafe { ((*frame).site().offset as i32, (*frame).ip, (*frame).body, FrameObject::of(frame)) };
        error.traceback.set(Some(Ref::new(Self { next, frame, offset, ip, body, line: Cell::new(-1) }).into()));
    }

    pub fn of(error: &Exc) -> Option<Ref<Self>> {
        error.traceback.get()?.downcast().ok()
    }

    pub fn line(&self) -> Option<i32> {
        if self.line.get() == -1 {
            let frame = self.frame.frame();
            self.line.set(if self.body != frame.body {
                frame.code().line_at(self.offset as u32)
            } else {
                frame.code().line_of(frame.body(), self.ip)
            }?);
        }
        Some(self.line.get())
    }
}

fn optional_traceback(value: &Obj) -> Result<Option<Ref<Traceback>>, String> {
    if value.is_none() { Ok(None) } else { value.cast().cloned().map(Some).ok_or_else(|| value.class().name()) }
}

#[py_methods]
impl Traceback {
    fn __new__(
        _class: &Type,
        #[arg(named)] tb_next: &Obj,
        tb_frame: Ref<FrameObject>,
        tb_lasti: i32,
        tb_lineno: i32,
    ) -> PyResult<Ref<Self>> {
        let next = optional_traceback(tb_next)
            .map_err(|class| type_error!("expected traceback object or None, got '{class}'"))?;
        Ok(Ref::new(Self {
            next: Field::new(next),
            frame: tb_frame,
            offset: tb_lasti,
            ip: std::ptr::null(),
            body: std::ptr::null(),
            line: Cell::new(tb_lineno),
        }))
    }

    fn __dir__(&self) -> Vec<&'static str> {
        vec!["tb_frame", "tb_next", "tb_lasti", "tb_lineno"]
    }

    #[py(setter)]
    fn set_tb_next(&self, next: Option<&Obj>) -> PyResult<()> {
        let next = optional_traceback(next.ok_or_else(|| type_error!("can't delete tb_next attribute"))?);
        let next = next.map_err(|class| type_error!("expected traceback object, got '{class}'"))?;
        if std::iter::successors(next.clone(), |step| step.next.get()).any(|step| std::ptr::eq(&*step, self)) {
            return Err(value_error!("traceback loop detected"));
        }
        self.next.set(next);
        Ok(())
    }

    #[py(getter)]
    fn tb_next(&self) -> Option<Ref<Self>> {
        self.next.get()
    }

    #[py(member)]
    fn tb_frame(&self) -> &Ref<FrameObject> {
        &self.frame
    }

    #[py(member)]
    fn tb_lasti(&self) -> i32 {
        self.offset
    }

    #[py(getter)]
    fn tb_lineno(&self) -> Option<i32> {
        self.line()
    }
}
