//! The markup that may stand anywhere: comments, processing instructions, and the XML declaration.

use crate::encoding::Encoding;
use crate::error::{Code, Result, Stop, fault};
use crate::event::Event;
use crate::parser::{Kind, Phase, Run};
use crate::scan::{Scanner, with_plain_newlines};

/// Reads `name="value"` and the space after it, if that name is next.
fn pseudo_attribute<'a>(scanner: &mut Scanner<'a>, name: &str) -> std::result::Result<Option<&'a str>, usize> {
    if !scanner.rest().starts_with(name.as_bytes()) {
        return Ok(None);
    }
    scanner.at += name.len();
    scanner.skip_space();
    scanner.expect("=").map_err(|_| scanner.at)?;
    scanner.skip_space();
    let quote = scanner.peek().ok().filter(|byte| b"'\"".contains(byte)).ok_or(scanner.at)?;
    scanner.at += 1;
    let value = scanner.skip_while(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let is_closed = scanner.eat(quote) == Ok(true) && (scanner.skip_space() || scanner.rest().is_empty());
    if is_closed { Ok(Some(value)) } else { Err(scanner.at) }
}

impl Run<'_> {
    /// The scanner is past the `<!` at `start`.
    pub fn comment(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        let text = scanner.comment()?;
        self.report(Event::Comment(&with_plain_newlines(text)), scanner.since(start))
    }

    /// The scanner is past the `<?` at `start`.
    pub fn instruction(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        match scanner.instruction()? {
            ("xml", _) if self.state.phase == Phase::Epilog => fault(Code::JunkAfterDocElement),
            ("xml", _) if self.state.is_past_start => fault(Code::MisplacedXmlPi),
            ("xml", data) => {
                let end = scanner.at - "?>".len();
                self.declaration(
                    Scanner { text: &scanner.text[..end], at: end - data.len(), ..*scanner },
                    scanner.since(start),
                )
            }
            (target, data) => {
                self.report(Event::Instruction { target, data: &with_plain_newlines(data) }, scanner.since(start))
            }
        }
    }

    fn declaration(&mut self, mut data: Scanner<'_>, markup: &str) -> Result<()> {
        let (parser, is_document) = (self.parser, self.parser.kind == Kind::Document);
        let malformed = |at| Stop::At(if is_document { Code::XmlDecl } else { Code::TextDecl }, at);
        let offset = |part: &str| part.as_ptr().addr() - markup.as_ptr().addr();
        let version = pseudo_attribute(&mut data, "version").map_err(malformed)?;
        if is_document && version.is_none() {
            return Err(malformed(data.at));
        }
        let encoding = pseudo_attribute(&mut data, "encoding").map_err(malformed)?;
        if let Some(name) = encoding.filter(|name| !name.starts_with(|c: char| c.is_ascii_alphabetic())) {
            return Err(malformed(offset(name)));
        }
        let standalone = if is_document { pseudo_attribute(&mut data, "standalone").map_err(malformed)? } else { None };
        if let Some(word) = standalone.filter(|word| !["yes", "no"].contains(word)) {
            return Err(malformed(offset(word)));
        }
        if !data.rest().is_empty() || (!is_document && encoding.is_none()) {
            return Err(malformed(data.at));
        }
        if standalone == Some("yes") {
            parser.dtd.is_standalone.set(true);
            parser.settings.reads_parameter_entities.update(|when| if when == 1 { 0 } else { when });
        }
        self.report(
            Event::XmlDeclaration { version, encoding, standalone: standalone.map(|word| word == "yes") },
            markup,
        )?;
        let Some(name) = encoding.filter(|_| !self.state.is_encoding_given) else { return Ok(()) };
        let current = parser.encoding.borrow().clone();
        let named = Encoding::named(name, &current, || self.sink.character_map(name))
            .map_err(|code| Stop::At(code, offset(name)))?;
        if (named.is_wide() || current.is_wide()) && named != current {
            return Err(Stop::At(Code::IncorrectEncoding, offset(name)));
        }
        *parser.encoding.borrow_mut() = named;
        Ok(())
    }
}
