//! The frame object, made only when something asks for it.
//!
//! Invariant: while its frame lives, the frame owns a reference to the object. If another
//! reference outlasts the frame, the object takes the frame's function and locals into a block.

use std::cell::{Cell, OnceCell};

use krait_object::memory::alloc;
use krait_object::memory::trace::Visitor;
use krait_object::prelude::*;
use krait_object::value::Word;

use super::{Frame, FrameLocals, HAS_OBJECT, State, Status};
use crate::generator::Resumable;
use crate::register::Body;
use crate::{Code, Function};

/// What few frame objects need.
#[derive(Default, Trace)]
pub(super) struct Rare {
    /// Names written through `f_locals` that are not variables.
    pub extra_locals: Field<Option<Ref<Dict>>>,
    /// Values replaced through `f_locals`, which a running instruction may still be borrowing.
    pub replaced: Guarded<Vec<Obj>>,
    trace: Field<Option<Obj>>,
    skips_lines: Cell<bool>,
    traces_opcodes: Cell<bool>,
}

/// One call in progress, or what is left of one that has returned.
#[py_class("frame", symbol = "PyFrame_Type", manual_trace)]
pub struct FrameObject {
    back: Field<Option<Ref<FrameObject>>>,
    frame: Cell<*mut Frame>,
    rare: OnceCell<Box<Rare>>,
    /// Zero, unless C code has written a line here. It reaches this field and `back` at CPython's offsets.
    c_line: Cell<i32>,
    /// The size of the block that holds the frame, once this object owns it.
    owned_size: Cell<u32>,
}

impl FrameObject {
    /// # Safety
    /// The frame must be running or suspended, with its `ip` saved.
    #[inline]
    pub(crate) unsafe fn of(frame: *mut Frame) -> Ref<Self> {
        // SAFETY: the caller's promise; `object` is an owned frame object while the flag is set.
        unsafe {
            if !(*frame).has(HAS_OBJECT) {
                let object = Self {
                    frame: Cell::new(frame),
                    owned_size: Cell::new(0),
                    back: Field::default(),
                    rare: OnceCell::new(),
                    c_line: Cell::new(0),
                };
                (*frame).object = Ref::new(object).into_obj().into_word();
                (*frame).status.flags |= HAS_OBJECT;
            }
            Ref::from_pointer((*frame).object.retain().pointer())
        }
    }

    /// A finished frame that never ran, which stands for a C function in a traceback.
    pub fn detached(function: Ref<Function>) -> PyResult<Ref<Self>> {
        let body: *const Body = function.body()?;
        // SAFETY: the function keeps its body alive. The block has room for a header and the locals, and all are written.
        unsafe {
            let size = size_of::<Frame>() + 8 * (*body).locals;
            let frame = alloc::block(size).cast::<Frame>();
            frame.write(Frame {
                function: std::mem::ManuallyDrop::new(function),
                body,
                back: std::ptr::null_mut(),
                ip: (*body).instr(0),
                status: Status { state: State::Finished, ..Status::CALLED },
                object: Word::EMPTY,
                extra: Word::EMPTY,
                registers: Default::default(),
            });
            (0..(*body).locals).for_each(|index| (*frame).register(index).write(Word::EMPTY));
            let (back, rare, c_line) = Default::default();
            Ok(Ref::new(Self { back, frame: Cell::new(frame), rare, c_line, owned_size: Cell::new(size as u32) }))
        }
    }

    /// Lets go of a finishing frame's object, and says whether that has taken the frame's contents.
    ///
    /// # Safety
    /// The frame must have an object, and be as `Frame::dismantle` requires.
    #[inline(never)]
    pub(super) unsafe fn take_over(frame: *mut Frame) -> bool {
        // SAFETY: the caller's promise; the copy has room for the header and the locals.
        unsafe {
            (*frame).status.flags &= !HAS_OBJECT;
            let object = Ref::<Self>::from_pointer((*frame).object.pointer());
            if object.as_obj().is_unique() {
                return false;
            }
            let size = size_of::<Frame>() + 8 * (*frame).body().locals;
            let copy = alloc::block(size).cast::<Frame>();
            Frame::move_header(frame, copy);
            (0..(*frame).body().locals)
                .for_each(|index| (*copy).register(index).write_volatile(*(*frame).register(index)));
            (*copy).status = Status { state: State::Finished, ..Status::CALLED };
            object.frame.set(copy);
            object.owned_size.set(size as u32);
            if !(*frame).back.is_null() && !(*frame).status.in_generator {
                object.back.set(Some(Self::of((*frame).back)));
            }
            true
        }
    }

    /// Follows a frame that has moved into a generator.
    ///
    /// # Safety
    /// The frame must have an object.
    pub(crate) unsafe fn follow(frame: *mut Frame) {
        // SAFETY: the caller's promise.
        unsafe { Self::of(frame) }.frame.set(frame);
    }

    /// The frame. Python code can move it, so do not keep the result across any.
    #[inline(always)]
    pub(super) fn frame(&self) -> &Frame {
        // SAFETY: by the invariant, the frame is alive or lies in our block.
        unsafe { &*self.frame.get() }
    }

    pub(super) fn rare(&self) -> &Rare {
        self.rare.get_or_init(Box::default)
    }

    pub(super) fn extra_locals(&self) -> Option<Ref<Dict>> {
        self.rare.get()?.extra_locals.get()
    }

    pub fn code(&self) -> Ref<Code> {
        self.frame().code().clone()
    }

    pub fn globals(&self) -> Ref<Dict> {
        self.frame().function.globals.clone()
    }

    pub fn line(&self) -> Option<i32> {
        Some(self.c_line.get()).filter(|&line| line != 0).or_else(|| self.frame().line())
    }

    pub fn back(&self) -> Option<Ref<Self>> {
        let (frame, running) = (self.frame(), self.frame().status.state == State::Running);
        // SAFETY: a running frame's caller is running too.
        if running && !frame.back.is_null() { Some(unsafe { Self::of(frame.back) }) } else { self.back.get() }
    }
}

// SAFETY: the object owns these, and its frame's contents only once it has taken them over.
unsafe impl Trace for FrameObject {
    fn trace(&self, visit: &mut Visitor<'_>) {
        self.back.trace(visit);
        self.rare.get().into_iter().for_each(|rare| rare.trace(visit));
        if self.owned_size.get() != 0 {
            self.frame().trace(visit);
        }
    }

    fn break_cycles(&self) {
        self.rare.get().into_iter().for_each(Trace::break_cycles);
        if self.owned_size.get() != 0 {
            self.frame().release_locals(0);
        }
    }
}

impl Drop for FrameObject {
    fn drop(&mut self) {
        if self.owned_size.get() != 0 {
            // SAFETY: the block, and the finished frame in it, are ours.
            unsafe {
                Frame::dismantle(self.frame.get());
                alloc::free_block(self.frame.get().cast(), self.owned_size.get() as usize);
            }
        }
    }
}

fn exact_bool(value: &Obj) -> PyResult<bool> {
    value.as_bool().ok_or_else(|| type_error!("attribute value type must be bool"))
}

#[py_methods]
impl FrameObject {
    /// Release the frame's local variables.
    fn clear(&self) -> PyResult<()> {
        match self.frame().status.state {
            State::Running => return Err(error!(RuntimeError, "cannot clear an executing frame")),
            State::Suspended | State::Delegating => return Err(error!(RuntimeError, "cannot clear a suspended frame")),
            // SAFETY: only a generator's frame is in this state.
            State::Created => unsafe { Resumable::around(self.frame.get()) }.finalize(),
            State::Finished => {}
        }
        self.break_cycles();
        Ok(())
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        Self::check_readable()?;
        let (code, line) = (this.code(), this.line().unwrap_or(-1));
        Ok(format!(
            "<frame at {:#x}, file {}, line {line}, code {}>",
            this.as_obj().id(),
            code.filename.get().as_obj().repr()?,
            code.name()
        ))
    }

    #[py(getter)]
    fn f_locals(this: &Ref<Self>) -> Obj {
        this.frame().plain_namespace().unwrap_or_else(|| FrameLocals::new(this.clone()).into())
    }

    #[py(getter)]
    fn f_lasti(&self) -> PyResult<Obj> {
        // A generator rests after the instruction that made it, or that yielded.
        let rests = matches!(self.frame().status.state, State::Created | State::Suspended | State::Delegating);
        crate::tracing::observer::shown_offset(self.frame(), self.frame().site().offset + if rests { 2 } else { 0 })
    }

    #[py(getter)]
    fn f_generator(&self) -> Option<Obj> {
        // SAFETY: the frame says that it lies in a generator.
        self.frame().status.in_generator.then(|| unsafe { Resumable::around(self.frame.get()) }.into())
    }

    #[py(setter)]
    fn set_f_lineno(&self, line: Option<&Obj>) -> PyResult<()> {
        let line = line.ok_or_else(|| error!(AttributeError, "cannot delete attribute"))?;
        if !line.class().is_exactly::<Int>() {
            return Err(value_error!("lineno must be an integer"));
        }
        let line = line.parse().map_err(|_| value_error!("lineno out of range"))?;
        // SAFETY: by the invariant, the frame is alive.
        unsafe { crate::tracing::jump_to_line(self.frame.get(), line) }
    }

    #[py(setter)]
    pub(crate) fn set_f_trace(&self, trace: Option<Obj>) {
        self.rare().trace.set(trace);
    }

    #[py(setter)]
    fn set_f_trace_lines(&self, on: Option<&Obj>) -> PyResult<()> {
        let on = on.ok_or_else(|| type_error!("can't delete numeric/char attribute"))?;
        exact_bool(on).map(|on| self.rare().skips_lines.set(!on))
    }

    #[py(setter)]
    fn set_f_trace_opcodes(&self, on: Option<&Obj>) -> PyResult<()> {
        let on = on.ok_or_else(|| {
            error!(AttributeError, "attribute 'f_trace_opcodes' of 'frame' objects cannot be deleted")
        })?;
        exact_bool(on).map(|on| self.rare().traces_opcodes.set(on))
    }

    #[py(getter)]
    fn f_back(&self) -> Option<Ref<Self>> {
        self.back()
    }

    #[py(getter)]
    fn f_code(&self) -> Ref<Code> {
        self.code()
    }

    #[py(getter)]
    fn f_globals(&self) -> Ref<Dict> {
        self.globals()
    }

    #[py(getter)]
    fn f_builtins(&self) -> Obj {
        self.frame().function.builtins.clone()
    }

    #[py(getter)]
    fn f_lineno(&self) -> Option<i32> {
        self.line()
    }

    #[py(getter)]
    pub(crate) fn f_trace(&self) -> Option<Obj> {
        self.rare.get()?.trace.get()
    }

    #[py(getter)]
    pub(crate) fn f_trace_lines(&self) -> bool {
        !self.rare().skips_lines.get()
    }

    #[py(getter)]
    pub(crate) fn f_trace_opcodes(&self) -> bool {
        self.rare().traces_opcodes.get()
    }
}
