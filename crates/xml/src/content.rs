//! What lies inside the root element: tags, text, references and CDATA sections.
//!
//! Invariant: an element ends in the entity that it began in.

use crate::encoding::Encoding;
use crate::error::{Code, Result, Stop, fault, invalid};
use crate::event::{Event, Reply};
use crate::parser::{Kind, Phase, Run};
use crate::scan::{Reference, Scanner};

/// Expat converts text to UTF-8 in pieces of this size, and programs can see their ends.
const CONVERTED_PIECE: usize = 1024;

#[derive(Default)]
pub struct OpenElements {
    /// Each element's name as written, and then its expanded name if that differs.
    names: String,
    /// Where those two start, and how many namespace bindings there were before the element.
    frames: Vec<(usize, usize, usize)>,
}

impl OpenElements {
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// The name of the innermost element, as written and as reported.
    #[inline(always)]
    fn innermost(&self) -> (&str, &str) {
        let Some(&(start, middle, _)) = self.frames.last() else { return ("", "") };
        (&self.names[start..middle], &self.names[if middle == self.names.len() { start } else { middle }..])
    }
}

impl Run<'_> {
    #[inline]
    pub fn content(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        let start = scanner.at;
        if scanner.peek()? == b'&' {
            return self.reference(scanner);
        }
        if !scanner.eat(b'<')? {
            return self.text(scanner);
        }
        if scanner.eat(b'/')? {
            self.end_tag(scanner, start)
        } else if scanner.eat(b'?')? {
            self.instruction(scanner, start)
        } else if !scanner.eat(b'!')? {
            self.start_tag(scanner, start)
        } else if scanner.eat(b'[')? {
            scanner.expect("CDATA[")?;
            self.state.phase = Phase::Cdata;
            self.report(Event::StartCdata, scanner.since(start))
        } else {
            self.comment(scanner, start)
        }
    }

    pub fn cdata(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        if !scanner.rest().starts_with(b"]]>") {
            return self.text(scanner);
        }
        scanner.at += 3;
        self.state.phase = Phase::Content;
        self.report(Event::EndCdata, "]]>")
    }

    /// Reports one line end, or one run of characters.
    fn text(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        let (start, in_cdata, joins_lines) =
            (scanner.at, self.state.phase == Phase::Cdata, self.parser.settings.joins_lines);
        let is_line_end = match scanner.rest() {
            [b'\r'] if !scanner.is_whole => return Err(Stop::Partial),
            [b'\r', ..] => true,
            [b'\n', ..] => !joins_lines,
            _ => false,
        };
        if is_line_end {
            scanner.at += if scanner.rest().starts_with(b"\r\n") { 2 } else { 1 };
            return self.report(Event::Text("\n"), scanner.since(start));
        }
        let ends_run = |byte: u8| match byte {
            b'<' | b'&' => !in_cdata,
            b'\n' => !joins_lines,
            _ => byte == b'\r' || byte == b']',
        };
        loop {
            scanner.skip_while(|byte| !ends_run(byte));
            match scanner.rest() {
                [b']', b']', b'>', ..] if !in_cdata => return invalid(scanner.at + 2),
                [b']', b']', b'>', ..] => break,
                [b']'] | [b']', b']'] if !scanner.is_whole => break,
                [b']', ..] => scanner.at += 1,
                _ => break,
            }
        }
        let mut run = Some(scanner.since(start)).filter(|run| !run.is_empty()).ok_or(Stop::Partial)?;
        while run.len() > CONVERTED_PIECE && !joins_lines && *self.parser.encoding.borrow() != Encoding::Utf8 {
            let (piece, rest) = run.split_at(run.floor_char_boundary(CONVERTED_PIECE));
            self.report(Event::Text(piece), piece)?;
            run = rest;
            self.mark(scanner.at - run.len());
        }
        self.report(Event::Text(run), run)
    }

    fn reference(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        let (start, dtd) = (scanner.at, &self.parser.dtd);
        let (reference, markup) = (scanner.reference()?, scanner.since(start));
        let name = match reference {
            Reference::Character(character) => {
                return self.report(Event::Text(character.encode_utf8(&mut [0; 4])), markup);
            }
            Reference::Entity(name) => name,
        };
        let entity =
            dtd.resolve(name)?.filter(|entity| entity.text.is_none() || !self.parser.settings.skips_entities.get());
        let Some(entity) = entity else { return self.report(Event::Skipped { name, is_parameter: false }, markup) };
        let expansion = dtd.open(entity, self.state.elements.depth())?;
        if expansion.entity.text.is_some() {
            self.state.expansions.push(expansion);
            return Ok(());
        }
        let context = self.state.namespaces.context(self.parser.settings.separator.is_some()) + name;
        match self.ask(Event::External { context: Some(&context), id: &expansion.entity.id })? {
            Reply::Ignored => self.pass(markup),
            Reply::Refused => fault(Code::ExternalEntityHandling),
            _ => Ok(()),
        }
    }

    fn start_tag(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        let name = scanner.name(true)?;
        let is_empty = self.read_attributes(scanner, name)?;
        let (bindings, mut is_handled) = (self.state.namespaces.count(), false);
        if scanner.has_namespaces && !self.state.attributes.is_empty() {
            self.apply_namespaces()?;
        }
        let state = &mut *self.state;
        let OpenElements { names, frames } = &mut state.elements;
        frames.push((names.len(), names.len() + name.len(), bindings));
        names.push_str(name);
        if scanner.has_namespaces {
            let capacity = names.capacity();
            state.namespaces.expand(name, true, &self.parser.settings, names)?;
            if names.capacity() > capacity {
                self.parser.dtd.keep(names.capacity() - capacity)?;
            }
        }
        match self.sink.handle(Event::Start(state.elements.innermost().1, &state.attributes)) {
            Reply::Abort => return fault(Code::Aborted),
            Reply::Ignored => {}
            _ => is_handled = true,
        }
        if !is_empty {
            return if is_handled { Ok(()) } else { self.pass(scanner.since(start)) };
        }
        if is_handled {
            self.mark(scanner.at);
        }
        self.close_element((!is_handled).then(|| scanner.since(start)))
    }

    fn end_tag(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        let name = scanner.name(true)?;
        scanner.skip_space();
        scanner.expect(">")?;
        if self.state.elements.depth() == self.state.expansions.last().map_or(0, |expansion| expansion.depth) {
            return fault(Code::AsyncEntity);
        }
        if name != self.state.elements.innermost().0 {
            return Err(Stop::At(Code::TagMismatch, start + 2));
        }
        self.close_element(Some(scanner.since(start)))
    }

    /// `markup` is passed on if the end is ignored.
    fn close_element(&mut self, markup: Option<&str>) -> Result<()> {
        match (self.sink.handle(Event::End(self.state.elements.innermost().1)), markup) {
            (Reply::Abort, _) => return fault(Code::Aborted),
            (Reply::Ignored, Some(markup)) => self.pass(markup)?,
            _ => {}
        }
        let Some((start, _, bindings)) = self.state.elements.frames.pop() else { return Ok(()) };
        self.state.elements.names.truncate(start);
        while let Some(prefix) = self.state.namespaces.unbind_beyond(bindings) {
            self.tell(Event::EndNamespace(Some(&*prefix).filter(|prefix| !prefix.is_empty())))?;
        }
        if self.state.elements.depth() == 0 && self.parser.kind == Kind::Document {
            self.state.phase = Phase::Epilog;
        }
        Ok(())
    }
}
