//! The declarations of entities, attribute lists, elements and notations.
//!
//! Invariant: the first declaration of an entity or of an attribute is the one that counts.

use std::rc::Rc;

use crate::attributes::{collapse_spaces, push_value};
use crate::dtd::{Entity, Expansion};
use crate::error::{Code, Result, Stop};
use crate::event::{Event, ExternalId, Particle};
use crate::parser::{Kind, Run};
use crate::prolog::Token;
use crate::scan::{Reference, Scanner, continues_name, is_space, starts_name, with_plain_newlines};

const EMPTY: u8 = 1;
const ANY: u8 = 2;
const MIXED: u8 = 3;
const NAME: u8 = 4;
const CHOICE: u8 = 5;
const SEQUENCE: u8 = 6;

/// The tokens of a declaration, without its white space.
pub struct Words<'a> {
    rest: std::iter::Peekable<std::vec::IntoIter<&'a Token<'a>>>,
    /// Where the word that was last looked at lies.
    at: usize,
}

fn is_name(word: &str) -> bool {
    word.starts_with(starts_name) && word.ends_with(continues_name)
}

/// A word without its quantifier, and that quantifier's number.
fn quantified(word: &str) -> (&str, u8) {
    (1..).zip(['?', '*', '+']).find_map(|(number, sign)| Some((word.strip_suffix(sign)?, number))).unwrap_or((word, 0))
}

impl<'a> Words<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Self {
        let words: Vec<_> = tokens.iter().filter(|token| !token.text.bytes().all(is_space)).collect();
        Self { rest: words.into_iter().peekable(), at: 0 }
    }

    pub fn peek(&mut self) -> &'a str {
        let Some(&token) = self.rest.peek() else { return "" };
        self.at = token.at;
        &token.text
    }

    pub fn take(&mut self) -> &'a str {
        (self.peek(), self.rest.next()).0
    }

    pub fn eat(&mut self, word: &str) -> bool {
        self.peek() == word && self.rest.next().is_some()
    }

    fn unexpected(&self) -> Stop {
        Stop::At(Code::Syntax, self.at)
    }

    fn take_if(&mut self, fits: impl FnOnce(&str) -> bool) -> Result<&'a str> {
        Some(self.take()).filter(|word| fits(word)).ok_or(self.unexpected())
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        self.take_if(|word| word == wanted).map(drop)
    }

    pub fn name(&mut self) -> Result<&'a str> {
        self.take_if(is_name)
    }

    fn is_at_literal(&mut self) -> bool {
        self.peek().starts_with(['"', '\''])
    }

    fn literal(&mut self) -> Result<&'a str> {
        self.take_if(|word| word.starts_with(['"', '\''])).map(|word| &word[1..word.len() - 1])
    }

    /// Reads `(a|b|c)`, and returns it without spaces.
    fn choices(&mut self) -> Result<String> {
        self.expect("(")?;
        let mut choices = Vec::new();
        while choices.is_empty() || self.eat("|") {
            choices.push(self.take_if(|word| !word.is_empty() && word.chars().all(continues_name))?);
        }
        self.expect(")").map(|()| format!("({})", choices.join("|")))
    }

    fn content_model(&mut self) -> Result<Vec<Particle<'a>>> {
        let node = |kind, quantifier, children| Particle { kind, quantifier, name: None, children };
        let leaf = |(name, quantifier)| Particle { name: Some(name), ..node(NAME, quantifier, 0) };
        match self.take_if(|word| ["EMPTY", "ANY", "("].contains(&word))? {
            "EMPTY" => return Ok(vec![node(EMPTY, 0, 0)]),
            "ANY" => return Ok(vec![node(ANY, 0, 0)]),
            _ => {}
        }
        let mut model = Vec::new();
        if self.eat("#PCDATA") {
            while self.eat("|") {
                model.push(leaf((self.name()?, 0)));
            }
            let end = self.take_if(|word| word == ")*" || (word == ")" && model.is_empty()))?;
            model.push(node(MIXED, quantified(end).1, model.len()));
            return Ok(model);
        }
        // For each open group, its connector and how many children it has so far.
        let mut groups = vec![("", 1)];
        loop {
            while self.eat("(") {
                groups.push(("", 1));
            }
            model.push(leaf(quantified(self.take_if(|word| is_name(quantified(word).0))?)));
            loop {
                let Some((connector, children)) = groups.pop() else { return Ok(model) };
                match quantified(self.take()) {
                    (")", quantifier) => {
                        model.push(node(if connector == "|" { CHOICE } else { SEQUENCE }, quantifier, children))
                    }
                    (next @ ("|" | ","), _) if connector.is_empty() || connector == next => {
                        break groups.push((next, children + 1));
                    }
                    _ => return Err(self.unexpected()),
                }
            }
        }
    }
}

impl Run<'_> {
    /// Says whether the sink handled the declaration.
    pub fn declare(&mut self, words: &mut Words<'_>) -> Result<bool> {
        match words.take() {
            "<!ENTITY" => self.entity(words),
            "<!ATTLIST" => self.attribute_list(words),
            "<!ELEMENT" => {
                let (name, model) = (words.name()?, words.content_model()?);
                words.expect(">").and_then(|()| self.tell(Event::Element(name, &model)))
            }
            _ => {
                let (name, id) = (words.name()?, self.external_id(words, true)?);
                words.expect(">").and_then(|()| self.tell(Event::Notation(name, &id)))
            }
        }
    }

    pub fn external_id(&self, words: &mut Words<'_>, may_lack_system: bool) -> Result<ExternalId> {
        let mut id = ExternalId { base: self.parser.settings.base.borrow().clone(), ..ExternalId::default() };
        if words.take_if(|word| word == "SYSTEM" || word == "PUBLIC")? == "PUBLIC" {
            let public = words.literal()?;
            if let Some(bad) =
                public.find(|c: char| !c.is_ascii_alphanumeric() && !" \r\n-'()+,./:=?;!*#@$_%".contains(c))
            {
                return Err(Stop::At(Code::Publicid, words.at + 1 + bad));
            }
            id.public = Some(collapse_spaces(&public.replace(['\r', '\n'], " ")));
            if may_lack_system && !words.is_at_literal() {
                return Ok(id);
            }
        }
        Ok(ExternalId { system: Some(words.literal()?.into()), ..id })
    }

    fn entity(&mut self, words: &mut Words<'_>) -> Result<bool> {
        let (is_parameter, name, dtd) = (words.eat("%"), words.name()?, &self.parser.dtd);
        let (mut text, mut notation) = (None, None);
        let mut id = ExternalId { base: self.parser.settings.base.borrow().clone(), ..ExternalId::default() };
        if !words.is_at_literal() {
            id = self.external_id(words, false)?;
            notation = (!is_parameter && words.eat("NDATA")).then(|| words.name().map(String::from)).transpose()?;
        } else if let literal = words.literal()?
            && !dtd.ignores_declarations.get()
        {
            text = Some(self.replacement_text(literal, words.at + 1)?);
        }
        words.expect(">")?;
        let is_predefined = !is_parameter && ["amp", "lt", "gt", "quot", "apos"].contains(&name);
        if is_predefined || dtd.ignores_declarations.get() || dtd.entity(name, is_parameter).is_some() {
            return Ok(false);
        }
        let entity = Rc::new(Entity {
            name: name.into(),
            text,
            id,
            notation,
            is_own: self.is_in_document(),
            is_open: false.into(),
        });
        dtd.declare(entity.clone(), is_parameter)?;
        let (value, notation) = (entity.text.as_deref(), entity.notation.as_deref());
        self.tell(Event::Entity { name, is_parameter, value, id: &entity.id, notation })
    }

    /// The text of an internal entity: its literal, with characters and parameter entities replaced.
    fn replacement_text(&self, literal: &str, offset: usize) -> Result<String> {
        let (mut open, mut outermost, mut out) = (Vec::<Expansion>::new(), 0, String::new());
        loop {
            let (entity, at) = open.last().map_or((None, outermost), |top| (Some(top.entity.clone()), top.at));
            let text = entity.as_ref().map_or(literal, |entity| entity.text.as_deref().unwrap_or(""));
            let mut scanner = Scanner { at, ..Scanner::whole(text) };
            out.push_str(&with_plain_newlines(scanner.skip_while(|byte| byte != b'&' && byte != b'%')));
            let (start, mut inner) = (scanner.at, None);
            let located = |stop| match stop {
                Stop::At(code, at) if entity.is_none() => Stop::At(code, offset + at),
                Stop::At(code, _) => Stop::Fault(code),
                _ => Stop::At(Code::InvalidToken, offset + if entity.is_none() { start } else { 0 }),
            };
            match scanner.rest() {
                [] if open.pop().is_some() => continue,
                [] => return Ok(out),
                [b'&', rest @ ..] => match scanner.reference().map_err(located)? {
                    Reference::Character(character) if rest.starts_with(b"#") => out.push(character),
                    _ => out.push_str(scanner.since(start)),
                },
                _ => {
                    scanner.at += 1;
                    let name =
                        scanner.name(false).and_then(|name| scanner.expect(";").map(|()| name)).map_err(located)?;
                    if self.parser.kind == Kind::Document && self.state.expansions.is_empty() {
                        return Err(located(Stop::At(Code::ParamEntityRef, start)));
                    }
                    inner = self.parser.dtd.entity(name, true).filter(|entity| entity.text.is_some());
                    if inner.is_none() {
                        self.distrust_declarations();
                    }
                }
            }
            *open.last_mut().map_or(&mut outermost, |top| &mut top.at) = scanner.at;
            open.extend(inner.map(|entity| self.parser.dtd.open(entity, 0)).transpose()?);
        }
    }

    fn attribute_list(&mut self, words: &mut Words<'_>) -> Result<bool> {
        const KINDS: [&str; 8] = ["CDATA", "ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES", "NMTOKEN", "NMTOKENS"];
        let (element, dtd, mut is_handled) = (words.name()?, &self.parser.dtd, false);
        while !words.eat(">") {
            let name = words.name()?;
            let kind = match words.peek() {
                "(" => words.choices()?,
                "NOTATION" => words.take().to_owned() + &words.choices()?,
                _ => words.take_if(|word| KINDS.contains(&word))?.into(),
            };
            let (is_required, is_fixed) = (words.peek() == "#REQUIRED", words.eat("#FIXED"));
            let has_default = is_fixed || !(words.eat("#REQUIRED") || words.eat("#IMPLIED"));
            let literal = has_default.then(|| words.literal()).transpose()?;
            if dtd.ignores_declarations.get() {
                continue;
            }
            let (mut value, is_tokenized) = (String::new(), kind != "CDATA");
            push_value(dtd, literal.unwrap_or(""), words.at + 1, &mut value)?;
            let default = has_default.then(|| if is_tokenized { collapse_spaces(&value) } else { value });
            dtd.keep(2 * name.len() + default.as_ref().map_or(0, String::len))?;
            let mut lists = dtd.attributes.borrow_mut();
            let list = lists.entry(element.into()).or_default();
            if !list.is_tokenized.contains_key(name) {
                list.is_tokenized.insert(name.into(), is_tokenized);
                list.defaults.extend(default.clone().map(|value| (name.into(), value)));
            }
            drop(lists);
            let (default, is_required) = (default.as_deref(), is_required || is_fixed);
            is_handled |= self.tell(Event::Attribute { element, name, kind: &kind, default, is_required })?;
        }
        Ok(is_handled)
    }
}
