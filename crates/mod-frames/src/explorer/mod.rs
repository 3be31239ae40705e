//! Records a script for the explorer: one step for each of its own instructions, with what that changed.
//!
//! Invariant: a step shows the state after its instruction, and is taken when the script is next seen, so it covers
//! any library code in between. The recorder runs none of the script's code, and holds only its code objects.

mod json;
mod scene;
mod shape;

use std::cell::RefCell;
use std::rc::Rc;

use json::{array, quoted};
use krait_object::memory::weak;
use krait_object::prelude::*;
use krait_vm::tracing::Event;
use krait_vm::tracing::observer::{CallStack, Observer, observe};
use krait_vm::{Code, FrameView};
use rustc_hash::FxHashMap;
use scene::{Drawn, Memory, Node, Scene};

/// The most running frames that a step shows, and the most freed objects that it names.
const MOST_FRAMES: usize = 8;
const MOST_DEATHS: usize = 100;

#[derive(Default)]
struct Recording {
    filename: String,
    most_steps: usize,
    memory: Memory,
    steps: Vec<String>,
    previous: FxHashMap<Node, Drawn>,
    /// The instruction that each running frame began last.
    offsets: FxHashMap<Node, u32>,
    /// The frame, the code and the offset of the instruction that the next step is about.
    underway: Option<(Node, usize, u32)>,
    /// The calls, returns and the like since the last step.
    notes: Vec<String>,
    /// How many pieces of output there have been.
    written: usize,
    is_cut_off: bool,
    has_ended: bool,
}

impl Recording {
    fn notice(&mut self, event: Event, values: &[Obj], calls: &CallStack<'_>) {
        if self.memory.codes.is_empty()
            && event == Event::Start
            && calls.code().filename.get().to_string() == self.filename
        {
            self.memory.adopt(calls.code());
        }
        let Some(code) = self.memory.place_of(calls.code()).filter(|_| !self.has_ended) else { return };
        let note = match event {
            Event::Instruction => return self.step(calls, true),
            Event::Start => "start",
            Event::Resume => "resume",
            Event::Throw => "throw",
            Event::Return => "return",
            Event::Yield => "yield",
            Event::Raise => "raise",
            Event::Handled => "catch",
            Event::Unwind => "unwind",
            _ => return,
        };
        let Some((_, view)) = calls.frames(|_| true).next() else { return };
        self.note_deaths();
        let node = self.memory.frame(&view);
        let value = values.first().map_or(String::new(), |value| match value.is_a::<Exception>() {
            true if !matches!(event, Event::Return | Event::Yield) => value.class().short_name().to_string(),
            _ => shape::brief(value),
        });
        self.notes.push(format!(r#"["{note}",{node},{code},{}]"#, quoted(&value)));
        if matches!(event, Event::Start | Event::Resume) {
            self.offsets.insert(node, view.offset);
        }
        let leaves = matches!(event, Event::Return | Event::Unwind);
        if leaves {
            self.offsets.remove(&node);
        }
        let ends = leaves && code == 0;
        // A view holds references, which a step would count.
        drop(view);
        if event == Event::Raise || ends {
            self.step(calls, false);
        }
        if leaves {
            calls.frames(|_| true).take(1).for_each(|(_, view)| self.memory.leave(&view));
        }
        self.has_ended |= ends;
    }

    fn note_deaths(&mut self) {
        let deaths = self.memory.deaths().into_iter().take(MOST_DEATHS);
        self.notes.extend(deaths.map(|node| format!(r#"["free",{node}]"#)));
    }

    /// Takes a step, either before an instruction or in the middle of one that raises or ends the script.
    fn step(&mut self, calls: &CallStack<'_>, is_between: bool) {
        if self.steps.len() == self.most_steps {
            (self.is_cut_off, self.has_ended) = (true, true);
            return;
        }
        self.note_deaths();
        let (mut views, hidden) = self.running_frames(calls);
        let nodes: Vec<_> = views.iter().map(|(_, view)| self.memory.frame(view)).collect();
        let (Some(&node), Some((_, innermost))) = (nodes.first(), views.first_mut()) else { return };
        let here = (node, self.memory.place_of(&innermost.code).unwrap_or(0), innermost.offset);
        if is_between {
            innermost.offset = self.offsets.insert(node, here.2).unwrap_or(here.2);
        }
        let backs: Vec<_> = (1..=nodes.len()).map(|at| Some((*nodes.get(at)?, views[at].0))).collect();
        let running = nodes.iter().zip(views).zip(backs).map(|((&node, (_, view)), back)| (node, view, back));
        let drawn = Scene::new(&mut self.memory).draw(running.collect());
        let changed = drawn.iter().filter(|&(node, now)| self.previous.get(node) != Some(now)).map(|(&node, now)| {
            let frame = now.frame.into_iter().flat_map(|(stack, offset)| [stack, offset]);
            array([node, now.head, now.rows, now.references].into_iter().chain(frame))
        });
        let gone = self.previous.keys().filter(|node| !drawn.contains_key(node)).map(|node| format!("[{node}]"));
        let changes = array(changed.chain(gone));
        let done = std::mem::replace(&mut self.underway, is_between.then_some(here)).or((!is_between).then_some(here));
        let done = done.map_or("null".into(), |(node, code, offset)| format!("[{node},{code},{offset}]"));
        let next = if is_between { i64::from(here.2) } else { -1 };
        let chain = self.memory.pieces.number(array(nodes));
        let notes = array(self.notes.drain(..));
        self.steps.push(format!("[{done},{next},{chain},{hidden},{},{notes},{changes}]", self.written));
        self.previous = drawn;
    }

    /// The script's innermost frames, each with the number of frames between it and the one before, and whether there
    /// are more. The walk stops there, so that deep recursion costs no more than shallow.
    fn running_frames(&self, calls: &CallStack<'_>) -> (Vec<(usize, FrameView)>, u8) {
        let mut views: Vec<_> =
            calls.frames(|code| self.memory.place_of(code).is_some()).take(MOST_FRAMES + 1).collect();
        let has_more = views.len() > MOST_FRAMES;
        views.truncate(MOST_FRAMES);
        (views, has_more.into())
    }
}

#[derive(Default)]
struct Recorder(RefCell<Recording>);

impl Observer for Recorder {
    fn notice(&self, event: Event, values: &[Obj], calls: &CallStack<'_>) {
        let Ok(mut recording) = self.0.try_borrow_mut() else { return };
        recording.notice(event, values, calls);
        if recording.has_ended {
            stop();
        }
    }
}

fn stop() {
    observe(None);
    weak::take_deaths(false);
}

#[derive(Default)]
struct Current(Rc<Recorder>);

fn with_recording<R>(work: impl FnOnce(&mut Recording) -> R) -> PyResult<R> {
    let current = interpreter().state::<Current>();
    let mut recording = current.0.0.try_borrow_mut().map_err(|_| error!(RuntimeError, "a step is being recorded"))?;
    Ok(work(&mut recording))
}

#[py_functions]
impl Recordings {
    /// Record the next module of this file name that runs in this thread.
    fn start_recording(filename: &Ref<Str>, most_steps: usize) -> PyResult<()> {
        let fresh = Recording { filename: filename.to_string(), most_steps, ..Recording::default() };
        drop(with_recording(|recording| std::mem::replace(recording, fresh))?);
        weak::take_deaths(true);
        observe(Some(interpreter().state::<Current>().0.clone()));
        Ok(())
    }

    /// Count a piece of output, and return whether the recording goes on.
    fn count_output() -> PyResult<bool> {
        with_recording(|recording| {
            recording.written += 1;
            !recording.has_ended
        })
    }

    /// Stop, and return the script's code objects, the pieces and the steps in JSON, and whether the limit was reached.
    fn finish_recording() -> PyResult<(Vec<Ref<Code>>, String, String, bool)> {
        stop();
        let Recording { memory, steps, is_cut_off, .. } = with_recording(std::mem::take)?;
        Ok((memory.codes, memory.pieces.to_json(), array(steps), is_cut_off))
    }
}
