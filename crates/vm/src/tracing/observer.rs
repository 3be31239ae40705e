//! A native listener to one thread's events, which sees frames through views, and the hook that renumbers `f_lasti`.
//!
//! Invariant: an observer runs no Python code. It is shown no value stack that may hold a released value.

use std::cell::RefCell;
use std::rc::Rc;

use krait_bytecode::Opcode;
use krait_object::prelude::*;

use super::{Event, Tracers};
use crate::Code;
use crate::frame::view::FrameView;
use crate::frame::{Frame, State};

/// The frames that are running when an event is raised.
pub struct CallStack<'a> {
    innermost: &'a Frame,
    unwinding: &'a [*const Frame],
}

impl CallStack<'_> {
    pub fn code(&self) -> &Ref<Code> {
        self.innermost.code()
    }

    /// Views of the frames whose code is wanted, innermost first, each with the number of other frames just inside it.
    pub fn frames(&self, wanted: impl Fn(&Ref<Code>) -> bool) -> impl Iterator<Item = (usize, FrameView)> {
        let mut skipped = 0;
        // SAFETY: a running frame's caller is running too.
        std::iter::successors(Some(self.innermost), |frame| unsafe { frame.back.as_ref() }).filter_map(move |frame| {
            if !wanted(frame.code()) {
                skipped += 1;
                return None;
            }
            // A finalizer can run while a frame releases values that its site still claims. Only the translation
            // with probes has all the others in place.
            let opcode = frame.code().view().bytecode().get(frame.site().offset as usize).copied();
            let releases = self.unwinding.contains(&std::ptr::from_ref(frame))
                || (opcode == Some(Opcode::EndSend as u8) && !crate::run::probe::is_at_probe(frame));
            // SAFETY: the frame is running, and otherwise owns what its site says.
            let view = unsafe { FrameView::new(frame, !releases && !frame.body().starts.is_empty()) };
            Some((std::mem::take(&mut skipped), view))
        })
    }
}

pub trait Observer {
    /// Hears of an event in the innermost frame, with the values that a monitoring callback would get.
    fn notice(&self, event: Event, values: &[Obj], calls: &CallStack<'_>);
}

#[derive(Default)]
pub(super) struct Observation {
    observer: RefCell<Option<Rc<dyn Observer>>>,
    /// The frames that have raised, and have not yet gone on.
    unwinding: RefCell<Vec<*const Frame>>,
}

impl Observation {
    pub(super) fn is_active(&self) -> bool {
        self.observer.borrow().is_some()
    }

    pub(super) fn notify(&self, frame: &Frame, event: Event, values: &[Obj]) {
        let Some(observer) = self.observer.borrow().clone() else { return };
        let (mut unwinding, address) = (self.unwinding.take(), std::ptr::from_ref(frame));
        if matches!(event, Event::Instruction | Event::Start) {
            unwinding.retain(|&other| other != address);
        }
        observer.notice(event, values, &CallStack { innermost: frame, unwinding: &unwinding });
        match event {
            Event::Raise | Event::Reraise => unwinding.push(address),
            Event::Unwind => unwinding.retain(|&other| other != address),
            _ => {}
        }
        self.unwinding.replace(unwinding);
    }
}

/// Sets or removes this thread's observer.
pub fn observe(observer: Option<Rc<dyn Observer>>) {
    let tracers = thread().state::<Tracers>();
    tracers.observation.unwinding.take();
    drop(tracers.observation.observer.replace(observer));
    super::refresh();
}

/// A function that turns a code object, an offset, and whether the frame delegates into what `f_lasti` shows.
#[derive(Default)]
pub struct Renumbering(pub Field<Option<Obj>>);

pub(crate) fn shown_offset(frame: &Frame, offset: u32) -> PyResult<Obj> {
    let Some(renumber) = interpreter().state::<Renumbering>().0.get() else { return Ok(offset.into_obj()) };
    let arguments = [frame.code().to_obj(), offset.into_obj(), Obj::bool(frame.status.state == State::Delegating)];
    // To a debugger, this is still the reading of an attribute.
    let tracers = thread().state::<Tracers>();
    let outer = tracers.handling.replace(tracers.handling.get().or(Some(Event::Instruction)));
    let shown = renumber.call(&arguments);
    tracers.handling.set(outer);
    shown
}
