//! What the parser reports, and how it is answered.

use std::ops::Range;

pub enum Event<'a> {
    Start(&'a str, &'a Attributes),
    End(&'a str),
    Text(&'a str),
    Instruction {
        target: &'a str,
        data: &'a str,
    },
    Comment(&'a str),
    StartCdata,
    EndCdata,
    StartNamespace {
        prefix: Option<&'a str>,
        uri: Option<&'a str>,
    },
    EndNamespace(Option<&'a str>),
    XmlDeclaration {
        version: Option<&'a str>,
        encoding: Option<&'a str>,
        standalone: Option<bool>,
    },
    StartDoctype {
        name: &'a str,
        id: &'a ExternalId,
        has_subset: bool,
    },
    EndDoctype,
    Entity {
        name: &'a str,
        is_parameter: bool,
        value: Option<&'a str>,
        id: &'a ExternalId,
        notation: Option<&'a str>,
    },
    Notation(&'a str, &'a ExternalId),
    /// The content model is listed children first.
    Element(&'a str, &'a [Particle<'a>]),
    Attribute {
        element: &'a str,
        name: &'a str,
        kind: &'a str,
        default: Option<&'a str>,
        is_required: bool,
    },
    NotStandalone,
    /// The sink may read the entity, with the parser that `Parser::for_entity` makes of the context.
    External {
        context: Option<&'a str>,
        id: &'a ExternalId,
    },
    Skipped {
        name: &'a str,
        is_parameter: bool,
    },
    /// Markup whose own event was ignored, as it was written.
    Unhandled(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Ignored,
    Handled,
    /// Makes an error of `NotStandalone` or `External`.
    Refused,
    /// Ends the parse with `Code::Aborted`.
    Abort,
}

pub trait Sink {
    fn handle(&mut self, event: Event<'_>) -> Reply;

    /// The character of each byte in an encoding that the parser does not know. U+FFFD marks an invalid byte.
    fn character_map(&mut self, encoding: &str) -> Option<Box<[char; 256]>>;
}

#[derive(Clone, Default)]
pub struct ExternalId {
    pub base: Option<String>,
    pub system: Option<String>,
    pub public: Option<String>,
}

/// One node of a content model, with Expat's numbers for its kind and its quantifier.
pub struct Particle<'a> {
    pub kind: u8,
    pub quantifier: u8,
    pub name: Option<&'a str>,
    pub children: usize,
}

impl Particle<'_> {
    /// The kinds, from number 1 on.
    pub const KINDS: [&'static str; 6] = ["EMPTY", "ANY", "MIXED", "NAME", "CHOICE", "SEQ"];
    /// The quantifiers, from number 0 on.
    pub const QUANTIFIERS: [&'static str; 4] = ["NONE", "OPT", "REP", "PLUS"];
}

#[derive(Clone)]
pub(crate) struct Attribute {
    pub name: Range<usize>,
    pub value: Range<usize>,
    /// Where the tag has it, or `None` for a default.
    pub written_at: Option<usize>,
}

/// The attributes of a start tag.
#[derive(Default)]
pub struct Attributes {
    pub(crate) text: String,
    pub(crate) list: Vec<Attribute>,
}

impl Attributes {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The names and values; with `defaults`, also those that only the document type gives.
    pub fn iter(&self, defaults: bool) -> impl Iterator<Item = (&str, &str)> {
        let listed = self.list.iter().filter(move |attribute| defaults || attribute.written_at.is_some());
        listed.map(|attribute| (&self.text[attribute.name.clone()], &self.text[attribute.value.clone()]))
    }
}
