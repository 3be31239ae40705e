//! The attributes of a start tag: their values, their defaults, and the namespaces that they declare and use.
//!
//! Invariant: the work for a tag grows in proportion to its length, however many attributes it has.

use foldhash::{HashMap, HashSet};

use crate::dtd::{Dtd, Expansion};
use crate::error::{Code, Result, Stop, fault, invalid};
use crate::event::{Attribute, Attributes, Event};
use crate::parser::{Run, Settings};
use crate::scan::{Reference, Scanner};

const XML_URI: &str = "http://www.w3.org/XML/1998/namespace";
const XMLNS_URI: &str = "http://www.w3.org/2000/xmlns/";
/// Up to this many names, comparing each pair is quicker than hashing.
const FEW: usize = 8;

struct Binding {
    /// Empty for the default namespace.
    prefix: String,
    uri: String,
    /// The binding of the same prefix that this one hides.
    hidden: Option<usize>,
}

#[derive(Default)]
pub struct Namespaces {
    bindings: Vec<Binding>,
    current: HashMap<String, usize>,
}

impl Namespaces {
    pub fn from_context(context: &str) -> Self {
        let mut namespaces = Self::default();
        context
            .split('\x0c')
            .filter_map(|part| part.split_once('='))
            .for_each(|(prefix, uri)| namespaces.bind(prefix, uri));
        namespaces
    }

    /// The bindings in force, each followed by a form feed.
    pub fn context(&self, is_enabled: bool) -> String {
        let visible = self
            .bindings
            .iter()
            .enumerate()
            .filter(|(index, binding)| self.current.get(&binding.prefix) == Some(index));
        let pairs =
            visible.map(|(_, binding)| (&*binding.prefix, &*binding.uri)).chain(is_enabled.then_some(("xml", XML_URI)));
        pairs.map(|(prefix, uri)| format!("{prefix}={uri}\x0c")).collect()
    }

    pub fn count(&self) -> usize {
        self.bindings.len()
    }

    fn bind(&mut self, prefix: &str, uri: &str) {
        let hidden = self.current.insert(prefix.into(), self.bindings.len());
        self.bindings.push(Binding { prefix: prefix.into(), uri: uri.into(), hidden });
    }

    /// Ends the newest binding, if there are more than `count`, and returns its prefix.
    #[inline]
    pub fn unbind_beyond(&mut self, count: usize) -> Option<String> {
        let Binding { prefix, hidden, .. } = (self.bindings.len() > count).then(|| self.bindings.pop())??;
        match hidden {
            Some(index) => self.current.insert(prefix.clone(), index),
            None => self.current.remove(&prefix),
        };
        Some(prefix)
    }

    /// Appends the expanded form of a name, if it is in a namespace.
    pub fn expand(&self, name: &str, takes_default: bool, settings: &Settings, out: &mut String) -> Result<()> {
        let (prefix, local) =
            name.bytes().position(|byte| byte == b':').map_or(("", name), |at| (&name[..at], &name[at + 1..]));
        if prefix.is_empty() && (!takes_default || self.bindings.is_empty()) {
            return Ok(());
        }
        let uri = match self.current.get(prefix).map_or("", |&index| &self.bindings[index].uri) {
            "" if prefix.is_empty() => return Ok(()),
            "" if prefix == "xml" => XML_URI,
            "" => return fault(Code::UnboundPrefix),
            uri => uri,
        };
        let separator = settings.separator.as_deref().unwrap_or("");
        out.extend([uri, separator, local]);
        if settings.reports_prefixes.get() && !prefix.is_empty() {
            out.extend([separator, prefix]);
        }
        Ok(())
    }
}

/// Appends the value of a literal, which starts at `offset`: references are replaced, and other white space is a space.
pub fn push_value(dtd: &Dtd, literal: &str, offset: usize, out: &mut String) -> Result<()> {
    let (mut open, mut outermost) = (Vec::<Expansion>::new(), 0);
    loop {
        let (entity, at) = open.last().map_or((None, outermost), |top| (Some(top.entity.clone()), top.at));
        let text = entity.as_ref().map_or(literal, |entity| entity.text.as_deref().unwrap_or(""));
        let mut scanner = Scanner { at, ..Scanner::whole(text) };
        out.push_str(scanner.skip_while(|byte| !matches!(byte, b'&' | b'<' | b'\t' | b'\n' | b'\r')));
        let (start, is_nested) = (scanner.at, entity.is_some());
        let located = |code| if is_nested { Stop::Fault(code) } else { Stop::At(code, offset + start) };
        let mut inner = None;
        match scanner.rest() {
            [] if open.pop().is_some() => continue,
            [] => return Ok(()),
            [b'<', ..] => return Err(located(Code::InvalidToken)),
            [b'&', ..] => match scanner.reference() {
                Ok(Reference::Character(character)) => out.push(character),
                Ok(Reference::Entity(name)) => {
                    inner = dtd.resolve(name).map_err(|stop| {
                        if stop == Stop::Fault(Code::BinaryEntityRef) { located(Code::BinaryEntityRef) } else { stop }
                    })?;
                }
                Err(Stop::At(code, _)) => return Err(located(code)),
                Err(_) => return Err(located(Code::InvalidToken)),
            },
            rest => {
                scanner.at += if rest.starts_with(b"\r\n") { 2 } else { 1 };
                out.push(' ');
            }
        }
        *open.last_mut().map_or(&mut outermost, |top| &mut top.at) = scanner.at;
        match inner {
            Some(entity) if entity.is_open.get() => return Err(located(Code::RecursiveEntityRef)),
            Some(entity) if entity.text.is_none() => return Err(located(Code::AttributeExternalEntityRef)),
            Some(entity) => open.push(dtd.open(entity, 0)?),
            None => {}
        }
    }
}

pub fn collapse_spaces(value: &str) -> String {
    value.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Attributes {
    fn push(
        &mut self,
        name: &str,
        written_at: Option<usize>,
        value: impl FnOnce(&mut String) -> Result<()>,
    ) -> Result<()> {
        let (start, middle) = (self.text.len(), self.text.len() + name.len());
        self.text.push_str(name);
        value(&mut self.text)?;
        self.list.push(Attribute { name: start..middle, value: middle..self.text.len(), written_at });
        Ok(())
    }

    fn name(&self, attribute: &Attribute) -> &str {
        &self.text[attribute.name.clone()]
    }

    /// The first attribute whose name an earlier one has.
    fn repeated(&self) -> Option<&Attribute> {
        if self.list.len() > FEW {
            let mut seen = HashSet::default();
            return self.list.iter().find(|attribute| !seen.insert(self.name(attribute)));
        }
        let repeats = |&index: &usize| {
            self.list[..index].iter().any(|earlier| self.name(earlier) == self.name(&self.list[index]))
        };
        (1..self.list.len()).find(repeats).map(|index| &self.list[index])
    }
}

impl Run<'_> {
    /// Reads a start tag from after its name, and says whether it is an empty element.
    pub fn read_attributes(&mut self, scanner: &mut Scanner<'_>, element: &str) -> Result<bool> {
        let (attributes, dtd) = (&mut self.state.attributes, &*self.parser.dtd);
        attributes.list.clear();
        attributes.text.clear();
        // Values with references wait until the tag is whole, so that each is expanded and counted once.
        let mut unexpanded = Vec::new();
        let is_empty = loop {
            let is_separated = scanner.skip_space();
            match scanner.peek()? {
                b'>' => break scanner.expect(">").map(|()| false)?,
                b'/' => break scanner.expect("/>").map(|()| true)?,
                _ if !is_separated => return invalid(scanner.at),
                _ => {}
            }
            let (written_at, name) = (scanner.at, scanner.name(true)?);
            scanner.skip_space();
            scanner.expect("=")?;
            scanner.skip_space();
            let quote =
                Some(scanner.peek()?).filter(|byte| b"'\"".contains(byte)).map_or_else(|| invalid(scanner.at), Ok)?;
            scanner.at += 1;
            let (start, mut is_plain) = (scanner.at, true);
            loop {
                scanner.skip_while(|byte| byte != quote && byte != b'<' && byte != b'&' && byte >= b' ');
                match scanner.peek()? {
                    b'<' => return invalid(scanner.at),
                    b'&' => _ = scanner.reference()?,
                    ..b' ' => scanner.at += 1,
                    _ => break,
                }
                is_plain = false;
            }
            if !is_plain {
                unexpanded.push((attributes.list.len(), start, scanner.since(start)));
            }
            attributes.push(name, Some(written_at), |text| {
                text.push_str(if is_plain { scanner.since(start) } else { "" });
                Ok(())
            })?;
            scanner.at += 1;
        };
        if let Some(repeated) = attributes.repeated() {
            return Err(Stop::At(Code::DuplicateAttribute, repeated.written_at.unwrap_or(0)));
        }
        for (index, offset, literal) in unexpanded {
            let start = attributes.text.len();
            push_value(dtd, literal, offset, &mut attributes.text)?;
            attributes.list[index].value = start..attributes.text.len();
        }
        let declared = dtd.attributes.borrow();
        let Some(declared) = declared.get(element) else { return Ok(is_empty) };
        for Attribute { name, value, .. } in &mut attributes.list {
            if declared.is_tokenized.get(&attributes.text[name.clone()]) == Some(&true) {
                let collapsed = collapse_spaces(&attributes.text[value.clone()]);
                *value = attributes.text.len()..attributes.text.len() + collapsed.len();
                attributes.text.push_str(&collapsed);
            }
        }
        let written: HashSet<_> = attributes.iter(true).map(|(name, _)| name).collect();
        let missing: Vec<_> = declared.defaults.iter().filter(|(name, _)| !written.contains(&**name)).collect();
        for (name, value) in missing {
            attributes.push(name, None, |text| {
                text.push_str(value);
                Ok(())
            })?;
        }
        Ok(is_empty)
    }

    /// Takes the declarations of namespaces out of the attributes, and expands the names of the others.
    pub fn apply_namespaces(&mut self) -> Result<()> {
        if !self.state.attributes.iter(true).any(|(name, _)| name == "xmlns" || name.as_bytes().contains(&b':')) {
            return Ok(());
        }
        let Attributes { mut text, mut list } = std::mem::take(&mut self.state.attributes);
        let declared = |text: &str, attribute: &Attribute| match &text[attribute.name.clone()] {
            "xmlns" => Some(attribute.name.end..attribute.name.end),
            name => name.starts_with("xmlns:").then(|| attribute.name.start + "xmlns:".len()..attribute.name.end),
        };
        for attribute in &list {
            if let Some(prefix) = declared(&text, attribute) {
                self.declare_namespace(&text[prefix], &text[attribute.value.clone()])?;
            }
        }
        list.retain(|attribute| declared(&text, attribute).is_none());
        let (mut expanded, capacity) = (String::new(), text.capacity());
        for attribute in &mut list {
            self.state.namespaces.expand(&text[attribute.name.clone()], false, &self.parser.settings, &mut expanded)?;
            if !expanded.is_empty() {
                attribute.name = text.len()..text.len() + expanded.len();
                text.push_str(&expanded);
                self.parser.dtd.keep(if text.capacity() > capacity { expanded.len() } else { 0 })?;
                expanded.clear();
            }
        }
        self.state.attributes = Attributes { text, list };
        self.state.attributes.repeated().map_or(Ok(()), |_| fault(Code::DuplicateAttribute))
    }

    fn declare_namespace(&mut self, prefix: &str, uri: &str) -> Result<()> {
        // A URI that holds the separator could pass for another name, unless URIs are known to hold that character.
        let is_in_uris = |c: char| c.is_ascii_alphanumeric() || "-._~%:/?#[]@!$&'()*+,;=".contains(c);
        let separator =
            self.parser.settings.separator.as_deref().filter(|separator| !separator.chars().all(is_in_uris));
        match (prefix, uri) {
            (_, "") if !prefix.is_empty() => return fault(Code::UndeclaringPrefix),
            ("xmlns", _) => return fault(Code::ReservedPrefixXmlns),
            _ if separator.is_some_and(|separator| uri.contains(separator)) => return fault(Code::Syntax),
            ("xml", XML_URI) => {}
            ("xml", _) => return fault(Code::ReservedPrefixXml),
            (_, XML_URI | XMLNS_URI) => return fault(Code::ReservedNamespaceUri),
            _ => {}
        }
        self.state.namespaces.bind(prefix, uri);
        let [prefix, uri] = [prefix, uri].map(|part| Some(part).filter(|part| !part.is_empty()));
        self.tell(Event::StartNamespace { prefix, uri }).map(drop)
    }
}
