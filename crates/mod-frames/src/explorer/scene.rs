//! Walks from the running frames to all that the diagram shows at one step. `recording.js` gives the form of the result.
//!
//! Invariant: between steps only addresses are kept. A node's number lasts as long as its object, and a frame keeps
//! its number when it moves into its frame object. Counts of references are read once the walk holds one per object.

use std::collections::VecDeque;

use krait_object::memory::weak;
use krait_object::prelude::*;
use krait_vm::{CellObject, Code, FrameObject, FrameState, FrameView};
use rustc_hash::{FxHashMap, FxHashSet};

use super::json::{Pieces, array, quoted};
use super::shape;

/// The most boxes of a step besides the running frames, and the most variables and stack entries of a frame.
const MOST_NODES: usize = 40;
const MOST_VARIABLES: usize = 24;

pub type Node = u32;
/// A running frame's nearest caller in the script, and the number of other frames between them.
type Caller = (Node, usize);

/// What lasts from step to step.
#[derive(Default)]
pub struct Memory {
    pub pieces: Pieces,
    /// The script's code objects, and the place of each in that list.
    pub codes: Vec<Ref<Code>>,
    code_places: FxHashMap<u64, usize>,
    objects: FxHashMap<u64, Node>,
    /// Frames on the call stack by their address, and generators' frames by their generator.
    frames: FxHashMap<usize, Node>,
    generator_frames: FxHashMap<Node, Node>,
    last_node: Node,
}

impl Memory {
    /// Takes in a code object and all that it defines.
    pub fn adopt(&mut self, module: &Ref<Code>) {
        let mut pending = vec![module.clone()];
        while let Some(code) = pending.pop() {
            pending.extend(code.consts().iter().rev().filter_map(Obj::cast).cloned());
            self.code_places.insert(code.as_obj().id(), self.codes.len());
            self.codes.push(code);
        }
    }

    pub fn place_of(&self, code: &Ref<Code>) -> Option<usize> {
        self.code_places.get(&code.as_obj().id()).copied()
    }

    fn fresh(&mut self) -> Node {
        self.last_node += 1;
        self.last_node
    }

    fn object(&mut self, object: &Obj) -> Node {
        // A few ways of freeing tell nobody, and then the address's new owner is not yet watched.
        let known = self.objects.get(&object.id()).copied().filter(|_| weak::watch(object) != Some(false));
        known.unwrap_or_else(|| {
            let node = self.fresh();
            weak::watch(object);
            self.objects.insert(object.id(), node);
            node
        })
    }

    pub fn frame(&mut self, view: &FrameView) -> Node {
        let fresh = self.last_node + 1;
        let node = match (&view.generator, &view.object) {
            (Some(generator), _) => {
                let owner = self.object(generator);
                *self.generator_frames.entry(owner).or_insert(self.last_node + 1)
            }
            (None, Some(object)) if view.state == FrameState::Finished => self.object(object),
            _ => *self.frames.entry(view.address).or_insert(fresh),
        };
        self.last_node = self.last_node.max(node);
        if let Some(object) = &view.object {
            weak::watch(object);
            self.objects.insert(object.id(), node);
        }
        node
    }

    /// Frees the address of a frame that is leaving the call stack.
    pub fn leave(&mut self, view: &FrameView) {
        self.frames.remove(&view.address);
    }

    /// The nodes whose objects were freed since the last call.
    pub fn deaths(&mut self) -> Vec<Node> {
        weak::take_deaths(true).into_iter().filter_map(|address| self.objects.remove(&address)).collect()
    }
}

/// A node as the numbers of its pieces: what it is, its rows, and for a frame its stack and its offset.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Drawn {
    pub head: u32,
    pub rows: u32,
    pub references: u32,
    pub frame: Option<(u32, u32)>,
}

enum Pending {
    Object(Obj),
    Frame(Box<FrameView>),
}

pub struct Scene<'a> {
    memory: &'a mut Memory,
    drawn: FxHashMap<Node, Drawn>,
    seen: FxHashSet<Node>,
    pending: VecDeque<(Node, Pending)>,
    /// The one handle of each object whose references are counted.
    counted: FxHashMap<Node, Obj>,
    room: usize,
}

impl<'a> Scene<'a> {
    pub fn new(memory: &'a mut Memory) -> Self {
        let (drawn, seen, pending, counted) = Default::default();
        Self { memory, drawn, seen, pending, counted, room: MOST_NODES }
    }

    /// Draws the running frames, and all that they lead to.
    pub fn draw(mut self, running: Vec<(Node, FrameView, Option<Caller>)>) -> FxHashMap<Node, Drawn> {
        self.seen.extend(running.iter().map(|(node, ..)| node));
        for (node, view, back) in running {
            self.frame(node, view, back);
        }
        while let Some((node, next)) = self.pending.pop_front() {
            match next {
                Pending::Object(object) => self.object(node, object),
                Pending::Frame(view) => self.frame(node, *view, None),
            }
        }
        for (node, object) in &self.counted {
            if let Some((drawn, count)) = self.drawn.get_mut(node).zip(object.reference_count()) {
                drawn.references = count - 1;
            }
        }
        self.drawn
    }

    /// A node's number, if it has or can get a place in the diagram.
    fn admit(&mut self, node: Node, pending: impl FnOnce() -> Pending) -> Option<String> {
        if !self.seen.contains(&node) {
            self.room = self.room.checked_sub(1)?;
            self.seen.insert(node);
            self.pending.push_back((node, pending()));
        }
        Some(node.to_string())
    }

    fn frame_value(&mut self, view: FrameView) -> Option<String> {
        self.memory.place_of(&view.code)?;
        let node = self.memory.frame(&view);
        self.admit(node, || Pending::Frame(view.into()))
    }

    /// A value in JSON: a text, or the number of a node.
    fn value(&mut self, value: &Obj) -> String {
        let linked = if let Some(text) = shape::atom(value) {
            Some(quoted(&text))
        } else if let Some(frame) = value.exact::<FrameObject>() {
            self.frame_value(FrameView::of_object(frame))
        } else if let Some(code) = value.exact::<Code>() {
            Some(self.code(code))
        } else if let Some(function) = value.exact::<krait_vm::Function>()
            && self.memory.place_of(&function.code()).is_none()
        {
            Some(quoted(&format!("function {}", function.name())))
        } else {
            let node = self.memory.object(value);
            self.admit(node, || Pending::Object(value.clone()))
        };
        linked.unwrap_or_else(|| quoted(&shape::brief(value)))
    }

    /// The script's code objects take no room, and show no count, since the recorder holds them too.
    fn code(&mut self, code: &Ref<Code>) -> String {
        let title = format!("code {}", code.name());
        if self.memory.place_of(code).is_none() {
            return quoted(&title);
        }
        let node = self.memory.object(code.as_obj());
        if self.seen.insert(node) {
            self.put(node, format!(r#""kind":"code","title":{}"#, quoted(&title)), Vec::new(), None);
        }
        node.to_string()
    }

    fn put(&mut self, node: Node, head: String, rows: Vec<(String, String)>, frame: Option<(u32, u32)>) {
        let pieces = &mut self.memory.pieces;
        let rows = array(rows.iter().map(|(name, value)| pieces.number(format!("[{},{value}]", quoted(name)))));
        let (head, rows) = (pieces.number(format!("{{{head}}}")), pieces.number(rows));
        self.drawn.insert(node, Drawn { head, rows, references: 0, frame });
    }

    fn object(&mut self, node: Node, object: Obj) {
        if let Some((code, view)) = FrameView::of_generator(&object) {
            let class = object.class().short_name().to_string();
            let prefix = [("generator", "gi"), ("coroutine", "cr")].into_iter().find(|(name, _)| *name == class);
            let prefix = prefix.map_or("ag", |(_, prefix)| prefix);
            let frame = view.map_or(Some(quoted("None")), |view| self.frame_value(view));
            let frame = frame.unwrap_or_else(|| quoted("a frame"));
            let rows = vec![(format!("{prefix}_frame"), frame), (format!("{prefix}_code"), self.code(&code))];
            let title = quoted(&format!("{class} {}", code.name()));
            self.put(node, format!(r#""kind":"generator","title":{title}"#), rows, None);
        } else {
            let shape::Shape { kind, title, rows, length } = shape::of(&object);
            let head = format!(r#""kind":"{kind}","title":{},"more":{}"#, quoted(&title), length - rows.len());
            let rows = rows.into_iter().map(|(name, value)| (name, self.value(&value))).collect();
            self.put(node, head, rows, None);
        }
        self.counted.insert(node, object);
    }

    fn frame(&mut self, node: Node, view: FrameView, back: Option<Caller>) {
        let (back, between) = match (back, &view.back) {
            (Some((caller, between)), _) => (caller.to_string(), between),
            (None, Some(caller)) => (self.value(caller), 0),
            (None, None) => (quoted("None"), 0),
        };
        let mut rows = vec![("f_back".into(), back), ("f_code".into(), self.code(&view.code))];
        // The newest entries of a stack are the ones at work, and the newest names of a long script too.
        let shown = &view.stack[view.stack.len().saturating_sub(MOST_VARIABLES)..];
        let stack = array(shown.iter().map(|entry| entry.as_ref().map_or("null".into(), |value| self.value(value))));
        let namespace = view.namespace.as_ref().and_then(Obj::cast::<Dict>);
        let mut variables: Vec<_> = namespace.into_iter().flat_map(|all| shape::names(all.entries())).collect();
        let own = view.variables.iter().enumerate();
        let own = own.filter_map(|(index, value)| Some((view.code.local_name(index).to_string(), value.clone()?)));
        variables.extend(own.filter(|(name, value)| !(name.starts_with("__class") && value.is_a::<CellObject>())));
        let more = variables.len().saturating_sub(MOST_VARIABLES);
        rows.extend(variables.into_iter().skip(more).map(|(name, value)| (name, self.value(&value))));
        let (state, offset) = match view.state {
            FrameState::Running => ("running", view.offset),
            FrameState::Finished => ("finished", view.offset),
            FrameState::Created => ("created", view.offset + 2),
            FrameState::Suspended => ("suspended", view.offset + 2),
            FrameState::Delegating => ("delegating", view.offset + 2),
        };
        let head = format!(
            r#""kind":"frame","title":{},"more":{more},"code":{},"state":"{state}","between":{between},"owner":{}"#,
            quoted(&format!("frame {}", view.code.name())),
            self.memory.place_of(&view.code).unwrap_or(0),
            view.generator.as_ref().map_or("null".into(), |generator| self.value(generator)),
        );
        let stack = self.memory.pieces.number(stack);
        self.put(node, head, rows, Some((stack, offset)));
        self.counted.extend(view.object.filter(|_| view.state == FrameState::Finished).map(|object| (node, object)));
    }
}
