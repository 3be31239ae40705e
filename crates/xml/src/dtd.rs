//! What a document type declares, and the limits on how far it may multiply the document.
//!
//! Invariant: a parser shares this with the parsers of its external entities, and never borrows it while a sink runs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use crate::error::{Code, Result, fault};
use crate::event::ExternalId;

pub struct Entity {
    pub name: String,
    /// The replacement text of an internal entity.
    pub text: Option<String>,
    pub id: ExternalId,
    pub notation: Option<String>,
    /// Whether the document entity itself declared it.
    pub is_own: bool,
    pub is_open: Cell<bool>,
}

/// An entity that is being expanded, and how far that has got.
pub struct Expansion {
    pub entity: Rc<Entity>,
    pub at: usize,
    /// How many elements were open when it began.
    pub depth: usize,
}

impl Drop for Expansion {
    fn drop(&mut self) {
        self.entity.is_open.set(false);
    }
}

#[derive(Default)]
pub struct AttributeList {
    /// For each declared attribute, whether its value is a list of tokens.
    pub is_tokenized: HashMap<String, bool>,
    pub defaults: Vec<(String, String)>,
}

/// A bound on how many bytes each byte of the document may turn into, which applies from a threshold on.
pub struct Limit {
    pub threshold: Cell<u64>,
    pub factor: Cell<f32>,
    used: Cell<u64>,
}

impl Limit {
    fn new(threshold: u64) -> Self {
        Self { threshold: Cell::new(threshold), factor: Cell::new(100.0), used: Cell::new(0) }
    }

    fn allows(&self, total: u64, read: u64) -> bool {
        total < self.threshold.get() || total as f64 <= f64::from(self.factor.get()) * read.max(1) as f64
    }
}

pub struct Dtd {
    /// The general entities, then the parameter entities.
    entities: [RefCell<HashMap<String, Rc<Entity>>>; 2],
    pub attributes: RefCell<HashMap<String, AttributeList>>,
    pub is_standalone: Cell<bool>,
    /// Whether there may be declarations that the parser has not seen.
    pub has_external_parts: Cell<bool>,
    /// Set after such a part, whose declarations would have come first.
    pub ignores_declarations: Cell<bool>,
    /// Set by the parser of an external parameter entity.
    pub was_read: Cell<bool>,
    /// How much of the document entity has been read.
    pub bytes_read: Cell<u64>,
    pub expansion: Limit,
    pub memory: Limit,
}

impl Default for Dtd {
    fn default() -> Self {
        let (entities, attributes, bytes_read) = Default::default();
        let [is_standalone, has_external_parts, ignores_declarations, was_read] = Default::default();
        let (expansion, memory) = (Limit::new(8 << 20), Limit::new(64 << 20));
        Self {
            entities,
            attributes,
            is_standalone,
            has_external_parts,
            ignores_declarations,
            was_read,
            bytes_read,
            expansion,
            memory,
        }
    }
}

impl Dtd {
    pub fn entity(&self, name: &str, is_parameter: bool) -> Option<Rc<Entity>> {
        self.entities[usize::from(is_parameter)].borrow().get(name).cloned()
    }

    pub fn declare(&self, entity: Rc<Entity>, is_parameter: bool) -> Result<()> {
        self.keep(size_of::<Entity>() + 2 * entity.name.len() + entity.text.as_ref().map_or(0, String::len))?;
        self.entities[usize::from(is_parameter)].borrow_mut().insert(entity.name.clone(), entity);
        Ok(())
    }

    /// Finds a general entity. `None` if it may be declared in a part that was not read.
    pub fn resolve(&self, name: &str) -> Result<Option<Rc<Entity>>> {
        let must_be_own = self.is_standalone.get() || !self.has_external_parts.get();
        match self.entity(name, false) {
            None if must_be_own => fault(Code::UndefinedEntity),
            Some(entity) if must_be_own && !entity.is_own => fault(Code::EntityDeclaredInPe),
            Some(entity) if entity.notation.is_some() => fault(Code::BinaryEntityRef),
            entity => Ok(entity),
        }
    }

    pub fn open(&self, entity: Rc<Entity>, depth: usize) -> Result<Expansion> {
        self.produce(entity.text.as_ref().map_or(0, String::len))?;
        if entity.is_open.replace(true) {
            fault(Code::RecursiveEntityRef)
        } else {
            Ok(Expansion { entity, at: 0, depth })
        }
    }

    /// Counts text that comes from an entity.
    pub fn produce(&self, size: usize) -> Result<()> {
        let (limit, read) = (&self.expansion, self.bytes_read.get());
        limit.used.update(|used| used + size as u64);
        if limit.allows(limit.used.get() + read, read) { Ok(()) } else { fault(Code::AmplificationLimitBreach) }
    }

    /// Counts memory that the parser holds on to.
    pub fn keep(&self, size: usize) -> Result<()> {
        self.memory.used.update(|used| used + size as u64);
        if self.memory.allows(self.memory.used.get(), self.bytes_read.get()) { Ok(()) } else { fault(Code::NoMemory) }
    }
}
