//! A look at a frame that changes nothing: it makes no frame object and runs no Python code.
//!
//! Invariant: a view is a copy, so it stays valid whatever becomes of the frame. It has a value stack only if every
//! entry of that was alive.

use krait_object::prelude::*;
use krait_object::value::Word;

use super::{Frame, FrameObject, HAS_OBJECT, State};
use crate::Code;
use crate::generator::{self, Resumable};

pub struct FrameView {
    /// Tells the frame from the others that exist now.
    pub address: usize,
    pub code: Ref<Code>,
    pub state: State,
    /// Of the instruction that it is in or before, or of the one that suspended it.
    pub offset: u32,
    /// A variable that nested functions share is its cell.
    pub variables: Vec<Option<Obj>>,
    pub namespace: Option<Obj>,
    pub stack: Vec<Option<Obj>>,
    pub object: Option<Obj>,
    pub generator: Option<Obj>,
    /// The caller's frame object, which a finished frame keeps.
    pub back: Option<Obj>,
}

impl FrameView {
    /// # Safety
    /// The frame must be alive, and must own what its site says if `with_stack` is set.
    pub(crate) unsafe fn new(frame: &Frame, with_stack: bool) -> Self {
        // SAFETY: these are words that the frame owns.
        let held = |word: Word| (word != Word::EMPTY).then(|| unsafe { Obj::from_word(word.retain()) });
        // SAFETY: the caller's promise.
        let mut stack: Vec<_> = frame.owned_stack(0).filter(|_| with_stack).map(|at| held(unsafe { *at })).collect();
        let (code, offset) = (frame.code(), frame.site().offset);
        generator::saved::show_offsets(frame, &mut stack);
        let pointer = std::ptr::from_ref(frame).cast_mut();
        Self {
            address: pointer.addr(),
            code: code.clone(),
            state: frame.status.state,
            offset,
            variables: (0..code.local_names().len()).map(|index| frame.local(index)).collect(),
            namespace: frame.namespace(),
            stack,
            object: frame.has(HAS_OBJECT).then(|| held(frame.object)).flatten(),
            // SAFETY: the frame says that it lies in a generator, which is alive until the frame has finished.
            generator: (frame.status.in_generator && frame.status.state != State::Finished)
                .then(|| unsafe { Resumable::around(pointer) }.into()),
            back: None,
        }
    }

    fn at_rest(frame: &Frame) -> Self {
        // SAFETY: a suspended frame owns its whole stack.
        unsafe { Self::new(frame, !matches!(frame.status.state, State::Running | State::Finished)) }
    }

    pub fn of_object(object: &Ref<FrameObject>) -> Self {
        let view = Self::at_rest(object.frame());
        let back = (view.state == State::Finished).then(|| object.back()).flatten().map(Obj::from);
        Self { object: Some(object.to_obj()), back, ..view }
    }

    /// If the object is a generator of any kind: its code, and its frame unless that has finished.
    pub fn of_generator(object: &Obj) -> Option<(Ref<Code>, Option<Self>)> {
        let code = generator::saved::code_of(object)?;
        // SAFETY: a generator's frame has a header for as long as the generator lives.
        let frame = unsafe { &*generator::frame_of(object.word()) };
        Some((code, (frame.status.state != State::Finished).then(|| Self::at_rest(frame))))
    }
}
