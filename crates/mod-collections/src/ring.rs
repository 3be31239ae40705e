//! Keys in an order that can be rearranged in constant time, for `OrderedDict` and `lru_cache`.
//!
//! Invariant: a key keeps its place number until it is removed. Any number may be passed in: one that
//! is out of date picks another key or none, and breaks nothing.

use krait_object::prelude::*;

/// The place that lies before the first key and after the last.
pub const END: usize = 0;

#[derive(Default, Trace)]
struct Node {
    key: Option<Obj>,
    hash: i64,
    previous: usize,
    next: usize,
}

#[derive(Default, Trace)]
pub struct Ring {
    nodes: Vec<Node>,
    /// The first of the unused nodes, which are chained through `next`.
    unused: usize,
    length: usize,
}

impl Ring {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn storage_size(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>()
    }

    /// The key at a place, and its hash.
    pub fn get(&self, at: usize) -> Option<(Obj, i64)> {
        self.nodes.get(at).and_then(|node| Some((node.key.clone()?, node.hash)))
    }

    /// The place after this one, or before it.
    pub fn neighbour(&self, at: usize, backwards: bool) -> usize {
        self.nodes.get(at).map_or(END, |node| if backwards { node.previous } else { node.next })
    }

    fn link(&mut self, at: usize, last: bool) {
        let previous = if last { self.nodes[END].previous } else { END };
        let next = self.nodes[previous].next;
        (self.nodes[at].previous, self.nodes[at].next) = (previous, next);
        (self.nodes[previous].next, self.nodes[next].previous) = (at, at);
    }

    fn unlink(&mut self, at: usize) -> Option<()> {
        let &Node { key: Some(_), previous, next, .. } = self.nodes.get(at)? else { return None };
        (self.nodes[previous].next, self.nodes[next].previous) = (next, previous);
        Some(())
    }

    /// Adds a key at the end, and returns its place.
    pub fn push(&mut self, key: Obj, hash: i64) -> PyResult<usize> {
        if self.unused == END || self.nodes.is_empty() {
            self.nodes.try_reserve(2)?;
            self.unused = self.nodes.len().max(1);
            self.nodes.resize_with(self.unused + 1, Node::default);
        }
        let at = self.unused;
        self.unused = std::mem::replace(&mut self.nodes[at], Node { key: Some(key), hash, ..Node::default() }).next;
        self.length += 1;
        self.link(at, true);
        Ok(at)
    }

    pub fn remove(&mut self, at: usize) -> Option<(Obj, i64)> {
        self.unlink(at)?;
        let Node { key, hash, .. } =
            std::mem::replace(&mut self.nodes[at], Node { next: self.unused, ..Node::default() });
        (self.unused, self.length) = (at, self.length - 1);
        Some((key?, hash))
    }

    /// Makes a key the last, or the first.
    pub fn move_to_end(&mut self, at: usize, last: bool) {
        if self.unlink(at).is_some() {
            self.link(at, last);
        }
    }
}
