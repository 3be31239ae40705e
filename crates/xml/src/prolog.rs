//! What lies outside the root element: its tokens, the document type's brackets, and parameter entities.
//!
//! Invariant: a declaration is gathered whole, with its parameter entities expanded, before any of it is reported.

use std::borrow::Cow;

use crate::declarations::Words;
use crate::dtd::Expansion;
use crate::error::{Code, Result, Stop, fault, invalid};
use crate::event::{Event, ExternalId, Reply};
use crate::parser::{Kind, Phase, Run};
use crate::scan::{Scanner, continues_name, is_space, starts_name};

pub struct Token<'a> {
    pub text: Cow<'a, str>,
    /// Where it lies, or where the reference that it came from does.
    pub at: usize,
}

/// Reads one token of a declaration: white space, a literal, a name, a reference, or punctuation.
fn token<'a>(scanner: &mut Scanner<'a>) -> Result<&'a str> {
    let (start, first) = (scanner.at, scanner.peek_character()?);
    let mut followers = "";
    scanner.at += first.len_utf8();
    match first {
        ' ' | '\t' | '\n' | '\r' => _ = scanner.skip_space(),
        '"' | '\'' => followers = scanner.until(first.encode_utf8(&mut [0; 4])).map(|_| ">%[")?,
        '%' if is_space(scanner.peek()?) => {}
        '%' => scanner.name(false).and_then(|_| scanner.expect(";"))?,
        '<' if scanner.eat(b'!')? => {
            followers = if scanner.eat(b'[')? { "" } else { scanner.name(false).map(|_| "%")? }
        }
        '<' if starts_name(scanner.peek_character()?) => {}
        '<' => return invalid(scanner.at),
        '#' => followers = scanner.name(false).map(|_| ")>%|")?,
        '(' | '|' | ',' | '[' | ']' | '>' => {}
        _ if first == ')' || continues_name(first) => {
            while let Some(next) = scanner.peek_character().ok().filter(|&next| first != ')' && continues_name(next)) {
                scanner.at += next.len_utf8();
            }
            if scanner.peek().is_ok_and(|next| b"?*+".contains(&next)) { scanner.at += 1 } else { followers = ">),|[%" }
        }
        _ => return invalid(start),
    }
    match scanner.peek() {
        _ if followers.is_empty() => {}
        Err(partial) if !scanner.is_whole => return Err(partial),
        Ok(next) if !is_space(next) && !followers.as_bytes().contains(&next) => return invalid(scanner.at),
        _ => {}
    }
    Ok(scanner.since(start))
}

fn parameter_reference(token: &str) -> Option<&str> {
    token.strip_prefix('%')?.strip_suffix(';')
}

impl Run<'_> {
    pub fn prolog(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        let (start, phase) = (scanner.at, self.state.phase);
        match scanner.rest() {
            [b'<', b'?', ..] => {
                scanner.at += 2;
                return self.instruction(scanner, start);
            }
            [b'<', b'!', b'-', ..] => {
                scanner.at += 2;
                return self.comment(scanner, start);
            }
            _ => {}
        }
        let in_own_subset = phase == Phase::Subset && self.is_in_document();
        match token(scanner)? {
            space if space.bytes().all(is_space) => self.pass(space),
            _ if phase == Phase::Epilog => fault(Code::JunkAfterDocElement),
            "<" if phase != Phase::Subset => {
                (scanner.at, self.state.phase) = (start, Phase::Content);
                if phase == Phase::Prolog { self.read_external_subset() } else { Ok(()) }
            }
            "<!DOCTYPE" if phase == Phase::Prolog => self.doctype(scanner, start),
            _ if phase != Phase::Subset => fault(Code::Syntax),
            "<!ENTITY" | "<!ATTLIST" | "<!ELEMENT" | "<!NOTATION" => {
                let (tokens, is_complete) = self.gather(scanner, start, &[">"])?;
                let is_handled = is_complete && self.declare(&mut Words::new(&tokens))?;
                if is_handled { Ok(()) } else { self.pass_tokens(&tokens) }
            }
            "]" if in_own_subset => {
                scanner.skip_space();
                if token(scanner)? != ">" {
                    return Err(Stop::At(Code::Syntax, scanner.at - 1));
                }
                self.mark(scanner.at - 1);
                self.end_doctype(&["]", &scanner.text[start + 1..scanner.at - 1], ">"])
            }
            "]" if self.state.sections > 0 => {
                scanner.expect("]>")?;
                self.state.sections -= 1;
                self.pass("]]>")
            }
            "<![" if self.parser.kind == Kind::ParameterEntity => self.section(scanner, start),
            markup => self.include(parameter_reference(markup).ok_or(Stop::Fault(Code::Syntax))?, markup),
        }
    }

    /// Whether the text that is being read is the document entity's own.
    pub fn is_in_document(&self) -> bool {
        self.parser.kind == Kind::Document && self.state.expansions.is_empty()
    }

    fn pass_tokens(&mut self, tokens: &[Token<'_>]) -> Result<()> {
        tokens.iter().try_for_each(|token| (self.mark(token.at), self.pass(&token.text)).1)
    }

    /// The tokens from `start` to one of `ends`, and whether every entity among them could be read.
    fn gather<'a>(&mut self, scanner: &mut Scanner<'a>, start: usize, ends: &[&str]) -> Result<(Vec<Token<'a>>, bool)> {
        let (mut written, mut tokens, mut is_complete) = (vec![(start, scanner.since(start))], Vec::new(), true);
        while written.last().is_some_and(|(_, text)| !ends.contains(text)) {
            if scanner.rest().is_empty() && scanner.is_whole {
                let code = if self.is_in_document() { Code::NoElements } else { Code::IncompletePe };
                return Err(Stop::At(code, scanner.at));
            }
            match (scanner.at, token(scanner)?) {
                (at, text) if text.starts_with('<') => return Err(Stop::At(Code::Syntax, at)),
                found => written.push(found),
            }
        }
        let dtd = &self.parser.dtd;
        for (at, text) in written {
            let (mut next, mut open) = (Some(Cow::from(text)), Vec::<Expansion>::new());
            while let Some(text) = next.take() {
                match parameter_reference(&text).map(|name| dtd.entity(name, true)) {
                    None => tokens.push(Token { text, at }),
                    Some(_) if self.parser.kind == Kind::Document => return Err(Stop::At(Code::ParamEntityRef, at)),
                    Some(Some(entity)) if entity.text.is_some() => open.push(dtd.open(entity, 0)?),
                    Some(_) => is_complete = false,
                }
                while let Some(top) = open.last_mut().filter(|_| next.is_none()) {
                    let mut inner = Scanner { at: top.at, ..Scanner::whole(top.entity.text.as_deref().unwrap_or("")) };
                    if inner.rest().is_empty() {
                        open.pop();
                    } else {
                        let text = token(&mut inner).map_err(|_| Stop::At(Code::InvalidToken, at))?;
                        dtd.keep(size_of::<Token>())?;
                        (next, top.at) = (Some(text.to_owned().into()), inner.at);
                    }
                }
            }
        }
        if !is_complete {
            self.distrust_declarations();
        }
        Ok((tokens, is_complete))
    }

    pub fn distrust_declarations(&self) {
        self.parser.dtd.ignores_declarations.set(!self.parser.dtd.is_standalone.get());
    }

    fn doctype(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        let (tokens, _) = self.gather(scanner, start, &[">", "["])?;
        let mut words = Words::new(&tokens);
        words.take();
        let name = words.name()?;
        let id = if [">", "["].contains(&words.peek()) {
            ExternalId::default()
        } else {
            self.external_id(&mut words, false)?
        };
        let has_subset = words.eat("[");
        if !has_subset {
            words.expect(">")?;
        }
        if id.system.is_some() {
            self.parser.dtd.has_external_parts.set(true);
            if self.parser.settings.reads_parameter_entities.get() == 0 {
                self.mark(
                    tokens.iter().rfind(|token| token.text.starts_with(['"', '\''])).map_or(start, |token| token.at),
                );
                self.check_standalone()?;
            }
        }
        self.mark(scanner.at - 1);
        let is_handled = self.tell(Event::StartDoctype { name, id: &id, has_subset })?;
        if !is_handled {
            self.pass_tokens(&tokens[..tokens.len() - usize::from(!has_subset)])?;
        }
        (self.state.doctype, self.state.phase) = (id, Phase::Subset);
        self.mark(scanner.at - 1);
        if has_subset { Ok(()) } else { self.end_doctype(if is_handled { &[] } else { &[">"] }) }
    }

    fn end_doctype(&mut self, markup: &[&str]) -> Result<()> {
        self.state.phase = Phase::AfterDoctype;
        self.read_external_subset()?;
        if self.tell(Event::EndDoctype)? {
            return Ok(());
        }
        markup.iter().filter(|part| !part.is_empty()).try_for_each(|part| self.pass(part))
    }

    fn check_standalone(&mut self) -> Result<()> {
        let is_refused = !self.parser.dtd.is_standalone.get() && self.ask(Event::NotStandalone)? == Reply::Refused;
        if is_refused { fault(Code::NotStandalone) } else { Ok(()) }
    }

    /// Offers an external parameter entity to the sink, and says whether it was read.
    fn offer(&mut self, id: &ExternalId) -> Result<bool> {
        self.parser.dtd.was_read.set(false);
        match self.ask(Event::External { context: None, id })? {
            Reply::Refused => fault(Code::ExternalEntityHandling),
            _ => Ok(self.parser.dtd.was_read.get()),
        }
    }

    fn read_external_subset(&mut self) -> Result<()> {
        let (id, settings, dtd) = (std::mem::take(&mut self.state.doctype), &self.parser.settings, &self.parser.dtd);
        let is_wanted = id.system.is_some() || settings.uses_foreign_dtd.get();
        let id = ExternalId { base: settings.base.borrow().clone(), ..id };
        if is_wanted && settings.reads_parameter_entities.get() != 0 && self.offer(&id)? {
            dtd.has_external_parts.set(true);
            self.check_standalone()?;
        }
        Ok(())
    }

    /// Follows a reference to a parameter entity between declarations.
    fn include(&mut self, name: &str, markup: &str) -> Result<()> {
        let dtd = &self.parser.dtd;
        dtd.has_external_parts.set(true);
        let was_read = match dtd.entity(name, true) {
            _ if self.parser.settings.reads_parameter_entities.get() == 0 => false,
            None if dtd.is_standalone.get() && self.is_in_document() => return fault(Code::UndefinedEntity),
            None => {
                self.distrust_declarations();
                return self.report(Event::Skipped { name, is_parameter: true }, markup);
            }
            Some(entity) if entity.text.is_some() => {
                return dtd.open(entity, 0).map(|open| self.state.expansions.push(open));
            }
            Some(entity) => self.offer(&dtd.open(entity, 0)?.entity.id)?,
        };
        self.check_standalone()?;
        if was_read {
            return Ok(());
        }
        self.distrust_declarations();
        self.pass(markup)
    }

    /// Opens a conditional section, or passes the whole of one that is ignored.
    fn section(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        let (tokens, _) = self.gather(scanner, start, &["["])?;
        let (mut words, body) = (Words::new(&tokens), scanner.at);
        words.take();
        let is_included = words.eat("INCLUDE");
        if !is_included {
            words.expect("IGNORE")?;
        }
        words.expect("[")?;
        let mut depth = usize::from(!is_included);
        while depth > 0 {
            depth = depth + scanner.until("]]>")?.matches("<![").count() - 1;
        }
        self.state.sections += usize::from(is_included);
        self.pass_tokens(&tokens)?;
        if is_included { Ok(()) } else { self.pass(scanner.since(body)) }
    }
}
