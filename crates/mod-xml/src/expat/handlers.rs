//! Turns the parser's events into calls of the handlers that Python code has set.
//!
//! Invariant: buffered text is delivered before any other handler is called.

use krait_object::prelude::*;
use krait_xml::{Attributes, Event, ExternalId, Particle, Reply};

use super::parser::XmlParser;

/// Content models may nest this deep; Python code would walk them by recursion.
const DEEPEST_MODEL: usize = 20_000;

macro_rules! handlers {
    ($($handler:ident $name:literal $getter:ident $setter:ident,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Handler { $($handler),* }

        pub const HANDLERS: usize = [$($name),*].len();

        #[py_methods(XmlParser)]
        impl HandlerAttributes {$(
            #[py(getter, name = $name)]
            fn $getter(this: &XmlParser) -> Option<Obj> {
                this.handler(Handler::$handler)
            }

            #[py(setter, name = $name)]
            fn $setter(this: &XmlParser, function: Option<Obj>) -> PyResult<()> {
                this.set_handler(Handler::$handler, function)
            }
        )*}
    };
}

handlers! {
    Start "StartElementHandler" start set_start,
    End "EndElementHandler" end set_end,
    Instruction "ProcessingInstructionHandler" instruction set_instruction,
    Text "CharacterDataHandler" text set_text,
    Unparsed "UnparsedEntityDeclHandler" unparsed set_unparsed,
    Notation "NotationDeclHandler" notation set_notation,
    StartNamespace "StartNamespaceDeclHandler" start_namespace set_start_namespace,
    EndNamespace "EndNamespaceDeclHandler" end_namespace set_end_namespace,
    Comment "CommentHandler" comment set_comment,
    StartCdata "StartCdataSectionHandler" start_cdata set_start_cdata,
    EndCdata "EndCdataSectionHandler" end_cdata set_end_cdata,
    Default "DefaultHandler" fallback set_fallback,
    DefaultExpand "DefaultHandlerExpand" expanding_fallback set_expanding_fallback,
    NotStandalone "NotStandaloneHandler" not_standalone set_not_standalone,
    External "ExternalEntityRefHandler" external set_external,
    StartDoctype "StartDoctypeDeclHandler" start_doctype set_start_doctype,
    EndDoctype "EndDoctypeDeclHandler" end_doctype set_end_doctype,
    Entity "EntityDeclHandler" entity set_entity,
    XmlDeclaration "XmlDeclHandler" declaration set_declaration,
    Element "ElementDeclHandler" element set_element,
    Attribute "AttlistDeclHandler" attribute set_attribute,
    Skipped "SkippedEntityHandler" skipped set_skipped,
}

fn content_model(particles: &[Particle<'_>]) -> PyResult<Obj> {
    let mut built = Vec::<(Obj, usize)>::new();
    for &Particle { kind, quantifier, name, children } in particles {
        let (children, depths): (Vec<_>, Vec<_>) = built.drain(built.len() - children..).unzip();
        let depth = depths.into_iter().max().unwrap_or(0) + 1;
        if depth > DEEPEST_MODEL {
            return Err(error!(RecursionError, "maximum recursion depth exceeded in a content model"));
        }
        built.push(((kind, quantifier, name, Tuple::from_vec(children)).into_obj(), depth));
    }
    Ok(built.pop().unwrap_or_default().0)
}

impl XmlParser {
    fn handler(&self, handler: Handler) -> Option<Obj> {
        self.handlers[handler as usize].get()
    }

    fn set_handler(&self, handler: Handler, function: Option<Obj>) -> PyResult<()> {
        let function = function.ok_or_else(|| error!(RuntimeError, "Cannot delete attribute"))?;
        match handler {
            Handler::Text => self.flush()?,
            Handler::Default | Handler::DefaultExpand => {
                self.parser.settings.skips_entities.set(handler == Handler::Default)
            }
            _ => {}
        }
        self.handlers[handler as usize].set(Some(function).filter(|function| !function.is_none()));
        Ok(())
    }

    /// Delivers the buffered text.
    pub fn flush(&self) -> PyResult<()> {
        if self.buffer.borrow().is_empty() {
            return Ok(());
        }
        let text = self.buffer.borrow().as_str().into_obj();
        self.buffer.borrow_mut().clear();
        self.handler(Handler::Text).map_or(Ok(()), |handler| handler.call1(&text).map(drop))
    }

    fn take_text(&self, text: &str) -> PyResult<()> {
        if self.buffers_text.get() && self.buffer.borrow().len() + text.len() > self.buffer_size.get() {
            self.flush()?;
        }
        match self.handler(Handler::Text) {
            Some(_) if self.buffers_text.get() && text.len() <= self.buffer_size.get() => {
                self.buffer.borrow_mut().push_str(text)
            }
            Some(handler) => _ = handler.call1(&text.into_obj())?,
            None => {}
        }
        Ok(())
    }

    fn name<'a>(&self, name: impl Into<Option<&'a str>>) -> PyResult<Obj> {
        let name = name.into().into_obj();
        match &self.names {
            Some(names) if !name.is_none() => names.set_default(&name, name.clone()),
            _ => Ok(name),
        }
    }

    fn attributes(&self, attributes: &Attributes) -> PyResult<Obj> {
        let mut pairs = attributes.iter(!self.omits_defaults.get());
        if self.lists_attributes.get() {
            let flat = pairs.flat_map(|(name, value)| [self.name(name), Ok(value.into_obj())]);
            return Ok(List::new(flat.collect::<PyResult<_>>()?).into());
        }
        let dict = Dict::new();
        pairs.try_for_each(|(name, value)| dict.set(self.name(name)?, value.into_obj())).map(|()| dict.into())
    }

    pub fn dispatch(&self, event: Event<'_>) -> PyResult<Reply> {
        let ids = |id: &ExternalId| [&id.base, &id.system, &id.public].map(|part| part.as_deref().into_obj());
        // The arguments are made only if there is a handler, which delivering the text may still change.
        macro_rules! call {
            ($handler:expr $(, $argument:expr)*) => {{
                if self.handlers[$handler as usize].is_some() {
                    self.flush()?;
                }
                let Some(function) = self.handler($handler) else { return Ok(Reply::Ignored) };
                function.call(&[$($argument.into_obj()),*])?
            }};
        }
        let verdict = |answer: Obj| Ok(if answer.parse::<i64>()? == 0 { Reply::Refused } else { Reply::Handled });
        match event {
            Event::Text(text) if self.handlers[Handler::Text as usize].is_some() => {
                self.take_text(text).map(|()| none())?
            }
            Event::Text(_) => return Ok(Reply::Ignored),
            Event::Start(name, attributes) => call!(Handler::Start, self.name(name)?, self.attributes(attributes)?),
            Event::End(name) => call!(Handler::End, self.name(name)?),
            Event::Instruction { target, data } => call!(Handler::Instruction, self.name(target)?, data),
            Event::Comment(text) => call!(Handler::Comment, text),
            Event::StartCdata => call!(Handler::StartCdata),
            Event::EndCdata => call!(Handler::EndCdata),
            Event::StartNamespace { prefix, uri } => {
                call!(Handler::StartNamespace, self.name(prefix)?, self.name(uri)?)
            }
            Event::EndNamespace(prefix) => call!(Handler::EndNamespace, self.name(prefix)?),
            Event::XmlDeclaration { version, encoding, standalone } => {
                call!(Handler::XmlDeclaration, version, encoding, standalone.map_or(-1, i32::from))
            }
            Event::StartDoctype { name, id, has_subset } => {
                let [_, system, public] = ids(id);
                call!(Handler::StartDoctype, self.name(name)?, system, public, i32::from(has_subset))
            }
            Event::EndDoctype => call!(Handler::EndDoctype),
            Event::Entity { name, is_parameter, value, id, notation } => {
                let [base, system, public] = ids(id);
                if notation.is_some() && self.handlers[Handler::Unparsed as usize].is_some() {
                    call!(Handler::Unparsed, self.name(name)?, base, system, public, notation)
                } else {
                    call!(
                        Handler::Entity,
                        self.name(name)?,
                        i32::from(is_parameter),
                        value,
                        base,
                        system,
                        public,
                        notation
                    )
                }
            }
            Event::Notation(name, id) => {
                let [base, system, public] = ids(id);
                call!(Handler::Notation, self.name(name)?, base, system, public)
            }
            Event::Element(name, model) => call!(Handler::Element, self.name(name)?, content_model(model)?),
            Event::Attribute { element, name, kind, default, is_required } => {
                call!(Handler::Attribute, self.name(element)?, self.name(name)?, kind, default, i32::from(is_required))
            }
            Event::NotStandalone => return verdict(call!(Handler::NotStandalone)),
            Event::External { context, id } => {
                let [base, system, public] = ids(id);
                return verdict(call!(Handler::External, context, base, system, public));
            }
            Event::Skipped { name, is_parameter } => call!(Handler::Skipped, self.name(name)?, i32::from(is_parameter)),
            Event::Unhandled(markup) if self.parser.settings.skips_entities.get() => call!(Handler::Default, markup),
            Event::Unhandled(markup) => call!(Handler::DefaultExpand, markup),
        };
        Ok(Reply::Handled)
    }
}
