//! The parser as its user sees it: input in pieces, settings, positions, and the loop over tokens.
//!
//! Invariant: a token is reported only once it is whole, and a sink may use every method here but `feed`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::attributes::Namespaces;
use crate::content::OpenElements;
use crate::dtd::{Dtd, Expansion, Limit};
use crate::encoding::Encoding;
use crate::error::{Code, Result, Stop, fault};
use crate::event::{Attributes, Event, ExternalId, Reply, Sink};
use crate::scan::Scanner;

#[derive(Clone, Default)]
pub struct Settings {
    /// With namespaces, what stands between a name's URI and its local part.
    pub separator: Option<String>,
    /// Overrides the encoding that the document declares.
    pub encoding: RefCell<Option<String>>,
    pub base: RefCell<Option<String>>,
    /// Whether an expanded name also ends with its prefix.
    pub reports_prefixes: Cell<bool>,
    /// Whether references to internal entities in content are reported instead of expanded.
    pub skips_entities: Cell<bool>,
    /// 0 for never, 1 for unless the document is standalone, 2 for always.
    pub reads_parameter_entities: Cell<u8>,
    /// Whether a document without an external subset is offered one.
    pub uses_foreign_dtd: Cell<bool>,
    /// Whether an unfinished token is tried again at once, and not only when its text has doubled.
    pub is_eager: Cell<bool>,
    /// Whether a run of text may span lines.
    pub joins_lines: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Position {
    /// From zero.
    pub line: u64,
    pub column: u64,
    pub byte: u64,
    after_return: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Document,
    GeneralEntity,
    ParameterEntity,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Prolog,
    Subset,
    AfterDoctype,
    Content,
    Cdata,
    Epilog,
}

#[derive(Default)]
pub(crate) struct State {
    pub phase: Phase,
    pub elements: OpenElements,
    pub namespaces: Namespaces,
    pub attributes: Attributes,
    pub expansions: Vec<Expansion>,
    pub doctype: ExternalId,
    /// How many conditional sections are open.
    pub sections: usize,
    pub is_past_start: bool,
    /// Whether the encoding was given from outside, so that a declaration cannot change it.
    pub is_encoding_given: bool,
    is_sniffed: bool,
    undecoded: Vec<u8>,
    has_bad_character: bool,
    /// How much of the text has been reported.
    done: usize,
    /// The length of the unfinished token, if the last attempt got no further.
    stuck_at: usize,
}

#[derive(Default)]
pub struct Parser {
    pub settings: Settings,
    pub(crate) kind: Kind,
    pub(crate) dtd: Rc<Dtd>,
    pub(crate) encoding: RefCell<Encoding>,
    text: RefCell<String>,
    /// Where in the text the current token or fault lies.
    mark: Cell<usize>,
    /// An offset at or before the mark, and its position.
    counted: Cell<(usize, Position)>,
    has_started: Cell<bool>,
    is_finished: Cell<bool>,
    error: Cell<Option<Code>>,
    state: RefCell<State>,
}

/// One call of `feed`.
pub(crate) struct Run<'a> {
    pub parser: &'a Parser,
    pub state: &'a mut State,
    pub sink: &'a mut dyn Sink,
}

impl Parser {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// A parser for an external entity: a general one if there is a context, else a parameter entity.
    pub fn for_entity(&self, context: Option<&str>, encoding: Option<String>) -> Self {
        let settings = Settings { encoding: encoding.into(), base: None.into(), ..self.settings.clone() };
        let (kind, phase) = if context.is_some() {
            (Kind::GeneralEntity, Phase::Content)
        } else {
            (Kind::ParameterEntity, Phase::Subset)
        };
        let state = State { phase, namespaces: Namespaces::from_context(context.unwrap_or("")), ..State::default() };
        Self { settings, kind, dtd: self.dtd.clone(), state: state.into(), ..Self::default() }
    }

    pub fn error(&self) -> Option<Code> {
        self.error.get()
    }

    pub fn is_under_way(&self) -> bool {
        self.has_started.get() && !self.is_finished.get()
    }

    pub fn has_started(&self) -> bool {
        self.has_started.get()
    }

    pub fn is_feeding(&self) -> bool {
        self.state.try_borrow().is_err()
    }

    /// The limits on expansion and on memory, which only the parser of a document has.
    pub fn limits(&self) -> Option<[&Limit; 2]> {
        (self.kind == Kind::Document).then(|| [&self.dtd.expansion, &self.dtd.memory])
    }

    /// The position of the current token, or of the fault.
    pub fn position(&self) -> Position {
        let (text, (from, mut position)) = (self.text.borrow(), self.counted.get());
        let Some(passed) = text.get(from..self.mark.get()).filter(|passed| !passed.is_empty()) else { return position };
        let bytes = passed.as_bytes();
        let count = |wanted| memchr::memchr_iter(wanted, bytes).count();
        let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count();
        position.line += (count(b'\n') + lone_returns - usize::from(position.after_return && bytes[0] == b'\n')) as u64;
        position.column = match memchr::memrchr2(b'\n', b'\r', bytes) {
            Some(end) => passed[end + 1..].chars().count() as u64,
            None => position.column + passed.chars().count() as u64,
        };
        position.byte += self.encoding.borrow().size_of(passed) as u64;
        position.after_return = passed.ends_with('\r');
        self.counted.set((self.mark.get(), position));
        position
    }

    /// The input from the current token on.
    pub fn input_context(&self) -> Vec<u8> {
        self.encoding.borrow().encode(self.text.borrow().get(self.mark.get()..).unwrap_or(""))
    }

    /// Parses the next piece of input. After a fault, every later call fails too.
    pub fn feed(&self, bytes: &[u8], is_final: bool, sink: &mut dyn Sink) -> std::result::Result<(), Code> {
        let mut state = self.state.try_borrow_mut().map_err(|_| Code::UnexpectedState)?;
        if self.is_finished.get() {
            self.error.set(Some(Code::Finished));
        }
        if self.error.get().is_none() {
            self.has_started.set(true);
            self.error.set(Run { parser: self, state: &mut state, sink }.feed(bytes, is_final).err());
            self.is_finished.set(is_final && self.error.get().is_none());
        }
        self.error.get().map_or(Ok(()), Err)
    }
}

impl Run<'_> {
    fn feed(&mut self, input: &[u8], is_final: bool) -> std::result::Result<(), Code> {
        let joined;
        let (parser, mut bytes) = (self.parser, input);
        if parser.kind != Kind::Document {
            parser.dtd.was_read.set(true);
            parser.dtd.produce(bytes.len()).map_err(|_| Code::AmplificationLimitBreach)?;
        }
        if !self.state.undecoded.is_empty() {
            joined = [&std::mem::take(&mut self.state.undecoded), bytes].concat();
            bytes = &joined;
        }
        if !self.state.is_sniffed {
            let Some((found, mark)) = Encoding::sniff(bytes).or(is_final.then_some((None, 0))) else {
                self.state.undecoded = bytes.into();
                return Ok(());
            };
            let given = parser.settings.encoding.borrow().clone();
            let current = found.clone().unwrap_or_default();
            let named = given
                .as_ref()
                .map(|name| Encoding::named(name, &current, || self.sink.character_map(name)))
                .transpose()?;
            *parser.encoding.borrow_mut() = found.or(named).unwrap_or_default();
            parser.counted.set((0, Position { byte: mark as u64, ..Position::default() }));
            (self.state.is_sniffed, self.state.is_encoding_given, bytes) = (true, given.is_some(), &bytes[mark..]);
        }
        // The declaration, if there is one, says how to decode what follows it.
        let may_declare = !self.state.is_past_start
            && b"<?xml".iter().zip(parser.text.borrow().bytes().chain(bytes.iter().copied())).all(|(a, b)| *a == b);
        if may_declare && let Some(end) = memchr::memchr(b'>', bytes) {
            self.take(&bytes[..=end], false, true)?;
            return self.take(&bytes[end + 1..], is_final, false);
        }
        self.take(bytes, is_final, false)
    }

    /// Decodes bytes, and reports the tokens that are whole by then.
    fn take(&mut self, bytes: &[u8], is_final: bool, at_once: bool) -> std::result::Result<(), Code> {
        let (parser, state) = (self.parser, &mut *self.state);
        parser.mark.set(state.done);
        parser.counted.set((0, parser.position()));
        let mut text = parser.text.borrow_mut();
        text.drain(..std::mem::take(&mut state.done));
        parser.mark.set(0);
        text.try_reserve(bytes.len()).map_err(|_| Code::NoMemory)?;
        match parser.encoding.borrow().decode(bytes, &mut text) {
            Some(used) => state.undecoded = bytes[used..].into(),
            None => state.has_bad_character = true,
        }
        drop(text);
        let text = parser.text.borrow();
        let must_try = is_final || at_once || state.has_bad_character || parser.settings.is_eager.get();
        if !must_try && text.len() < 2 * state.stuck_at {
            return Ok(());
        }
        let is_whole = state.has_bad_character || (is_final && state.undecoded.is_empty());
        let stop = self.read(&text, is_whole).err();
        let state = &mut *self.state;
        state.stuck_at = if state.done == 0 { text.len() } else { 0 };
        let (code, at) = match stop {
            Some(Stop::At(code, at)) => (code, at),
            Some(Stop::Fault(code)) => return Err(code),
            _ if state.has_bad_character => (Code::InvalidToken, text.len()),
            _ if !is_final => return Ok(()).inspect(|()| parser.mark.set(state.done)),
            _ if !state.undecoded.is_empty() && !parser.encoding.borrow().is_wide() => (Code::PartialChar, state.done),
            _ if state.phase == Phase::Cdata => (Code::UnclosedCdataSection, state.done),
            _ if stop.is_some() || !state.undecoded.is_empty() => (Code::UnclosedToken, state.done),
            _ => match parser.kind {
                Kind::Document if state.phase != Phase::Epilog => (Code::NoElements, state.done),
                Kind::GeneralEntity if state.elements.depth() > 0 => (Code::AsyncEntity, state.done),
                Kind::ParameterEntity if state.sections > 0 => (Code::IncompletePe, state.done),
                _ => return Ok(()).inspect(|()| parser.mark.set(state.done)),
            },
        };
        parser.mark.set(at);
        Err(code)
    }

    fn read(&mut self, text: &str, is_whole: bool) -> Result<()> {
        let (parser, dtd) = (self.parser, &*self.parser.dtd);
        let has_namespaces = parser.settings.separator.is_some();
        let mut scanner = Scanner { text, at: self.state.done, is_whole, has_namespaces };
        let before = parser.counted.get().1.byte;
        while scanner.at < text.len() {
            parser.mark.set(scanner.at);
            if parser.kind == Kind::Document {
                dtd.bytes_read.set(before + scanner.at as u64);
            }
            self.step(&mut scanner)?;
            self.state.is_past_start = true;
            if !self.state.expansions.is_empty() {
                self.expand(has_namespaces)?;
            }
            self.state.done = scanner.at;
        }
        Ok(())
    }

    /// Reads the entities that have been opened, and those that they open. Faults lie at the outermost reference.
    fn expand(&mut self, has_namespaces: bool) -> Result<()> {
        while let Some(Expansion { entity, at, depth }) = self.state.expansions.last() {
            let (entity, index) = (entity.clone(), self.state.expansions.len() - 1);
            let mut scanner =
                Scanner { at: *at, has_namespaces, ..Scanner::whole(entity.text.as_deref().unwrap_or("")) };
            if scanner.rest().is_empty() {
                if *depth != self.state.elements.depth() || self.state.phase == Phase::Cdata {
                    return fault(Code::AsyncEntity);
                }
                self.state.expansions.pop();
                continue;
            }
            self.step(&mut scanner).map_err(|stop| match stop {
                Stop::Partial => Stop::Fault(Code::UnclosedToken),
                Stop::At(code, _) | Stop::Fault(code) => Stop::Fault(code),
            })?;
            self.state.expansions[index].at = scanner.at;
        }
        Ok(())
    }

    #[inline]
    fn step(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        match self.state.phase {
            Phase::Content => self.content(scanner),
            Phase::Cdata => self.cdata(scanner),
            _ => self.prolog(scanner),
        }
    }

    /// Moves the position of the events that follow to an offset in the text that is being read.
    pub fn mark(&self, at: usize) {
        if self.state.expansions.is_empty() {
            self.parser.mark.set(at);
        }
    }

    #[inline]
    pub fn ask(&mut self, event: Event<'_>) -> Result<Reply> {
        Some(self.sink.handle(event)).filter(|&reply| reply != Reply::Abort).ok_or(Stop::Fault(Code::Aborted))
    }

    /// Reports an event, and says whether it was handled.
    #[inline]
    pub fn tell(&mut self, event: Event<'_>) -> Result<bool> {
        Ok(self.ask(event)? != Reply::Ignored)
    }

    /// Reports an event, or if that is ignored, its markup.
    #[inline]
    pub fn report(&mut self, event: Event<'_>, markup: &str) -> Result<()> {
        if self.tell(event)? { Ok(()) } else { self.pass(markup) }
    }

    pub fn pass(&mut self, markup: &str) -> Result<()> {
        self.ask(Event::Unhandled(markup)).map(drop)
    }
}
