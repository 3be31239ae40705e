//! `XMLParser`, which hands a document to a target: directly to a `TreeBuilder`, and by method calls to any other.
//!
//! Invariant: a run of text reaches the target in one piece, unless it spans two feeds.

use std::cell::RefCell;

use foldhash::HashMap;
use krait_object::prelude::*;
use krait_xml::{Attributes, Code, Event, Parser, Reply, Settings};

use super::builder::TreeBuilder;
use super::state;
use crate::expat::VERSION;
use crate::feeding::{READ_SIZE, feed, located_error, optional_text};

/// What the target can be told. `EVENTS` and `METHODS` have the same order.
#[derive(Clone, Copy)]
enum Call {
    Start,
    End,
    Comment,
    Instruction,
    StartNamespace,
    EndNamespace,
    Data,
    Doctype,
    Close,
}

const EVENTS: [&str; 6] = ["start", "end", "comment", "pi", "start-ns", "end-ns"];
const METHODS: [&str; 9] = ["start", "end", "comment", "pi", "start_ns", "end_ns", "data", "doctype", "close"];

/// One parse, from `__init__` on.
#[py_class("_elementtree._Parse", no_methods)]
struct Parse {
    parser: Box<Parser>,
    target: Obj,
    methods: Vec<Option<Obj>>,
    entities: Ref<Dict>,
    /// The `append` of the queue of events, and the name under which each kind is wanted.
    report: Field<Option<Obj>>,
    events: Box<[Field<Option<Obj>>]>,
    /// Each name as the parser gives it, and in the form `{uri}local`.
    names: RefCell<HashMap<Box<str>, Obj>>,
    text: RefCell<String>,
}

impl Parse {
    fn failure(&self, code: Code, message: &str) -> Exc {
        let place = |line, column| vec![("position", (line, column).into_obj())];
        located_error(state().parse_error.get(), &self.parser, code, message, place)
    }

    fn take(&self, owner: &Obj, data: &Obj, is_final: bool) -> PyResult<()> {
        let outcome = feed(&self.parser, data, is_final, |event| self.dispatch(owner, event).map(|()| Reply::Handled))?;
        self.flush()?;
        outcome.map_err(|code| self.failure(code, code.message()))
    }

    fn name(&self, name: &str) -> Obj {
        let mut names = self.names.borrow_mut();
        if let Some(known) = names.get(name) {
            return known.clone();
        }
        let made = if name.contains('}') { format!("{{{name}").into_obj() } else { name.into_obj() };
        names.insert(name.into(), made.clone());
        made
    }

    fn attributes(&self, attributes: &Attributes) -> PyResult<Ref<Dict>> {
        let dict = Dict::new();
        attributes.iter(true).try_for_each(|(name, value)| dict.set(self.name(name), value.into_obj())).map(|()| dict)
    }

    fn report(&self, call: Call, value: Obj) -> PyResult<()> {
        let Some((event, append)) = self.events[call as usize].get().zip(self.report.get()) else { return Ok(()) };
        append.call1(&(event, value).into_obj()).map(drop)
    }

    /// Calls a method if the target has it.
    fn tell(&self, call: Call, arguments: &[Obj]) -> PyResult<Option<Obj>> {
        self.methods[call as usize].as_ref().map(|method| method.call(arguments)).transpose()
    }

    fn give_text(&self, text: Obj) -> PyResult<()> {
        match self.target.exact::<TreeBuilder>() {
            Some(builder) => builder.data(text),
            None => self.tell(Call::Data, &[text]).map(drop),
        }
    }

    #[inline]
    fn flush(&self) -> PyResult<()> {
        if self.text.borrow().is_empty() {
            return Ok(());
        }
        let text = self.text.borrow().as_str().into_obj();
        self.text.borrow_mut().clear();
        self.give_text(text)
    }

    fn entity(&self, name: &str) -> PyResult<()> {
        let value = self.entities.get(&name.into_obj())?;
        self.give_text(value.ok_or_else(|| self.failure(Code::UndefinedEntity, &format!("undefined entity &{name};")))?)
    }

    fn dispatch(&self, owner: &Obj, event: Event<'_>) -> PyResult<()> {
        match event {
            Event::Text(text) => {
                self.text.borrow_mut().push_str(text);
                return Ok(());
            }
            Event::StartCdata | Event::EndCdata => return Ok(()),
            _ => self.flush()?,
        }
        let (call, result) = match (event, self.target.exact::<TreeBuilder>()) {
            (Event::Start(name, attributes), Some(builder)) => {
                let attributes = (!attributes.is_empty()).then(|| self.attributes(attributes)).transpose()?;
                (Call::Start, Some(builder.open_element(self.name(name), attributes)?))
            }
            (Event::End(_), Some(builder)) => (Call::End, Some(builder.close_element()?)),
            (Event::Start(name, attributes), _) => {
                (Call::Start, self.tell(Call::Start, &[self.name(name), self.attributes(attributes)?.into()])?)
            }
            (Event::End(name), _) => (Call::End, self.tell(Call::End, &[self.name(name)])?),
            (Event::Comment(text), _) => (Call::Comment, self.tell(Call::Comment, &[text.into_obj()])?),
            (Event::Instruction { target, data }, _) => {
                (Call::Instruction, self.tell(Call::Instruction, &[target.into_obj(), data.into_obj()])?)
            }
            (Event::StartNamespace { prefix, uri }, _) => {
                let pair = [prefix, uri].map(|part| part.unwrap_or("").into_obj());
                (
                    Call::StartNamespace,
                    self.tell(Call::StartNamespace, &pair)?.or_else(|| Some(Tuple::new(pair).into())),
                )
            }
            (Event::EndNamespace(prefix), _) => {
                (Call::EndNamespace, self.tell(Call::EndNamespace, &[prefix.unwrap_or("").into_obj()])?)
            }
            (Event::Skipped { name, is_parameter: false }, _) => return self.entity(name),
            (Event::External { context: Some(context), .. }, _) => {
                return self.entity(context.rsplit('\x0c').next().unwrap_or(""));
            }
            (Event::StartDoctype { name, id, .. }, _) => {
                let arguments = [Some(name), id.public.as_deref(), id.system.as_deref()].map(IntoObj::into_obj);
                if self.tell(Call::Doctype, &arguments)?.is_some() || !owner.has_attr(name!("doctype"))? {
                    return Ok(());
                }
                let message =
                    "The doctype() method of XMLParser is ignored.  Define doctype() method on the TreeBuilder target.";
                return interpreter().warn(&exc::RuntimeWarning, message);
            }
            _ => return Ok(()),
        };
        self.report(call, result.into_obj())
    }
}

/// Parses XML, and tells a target what it finds.
#[py_class("xml.etree.ElementTree.XMLParser", subclassable)]
#[derive(Default)]
pub struct TreeParser(Field<Option<Ref<Parse>>>);

impl TreeParser {
    fn parse(&self) -> PyResult<Ref<Parse>> {
        self.0.get().ok_or_else(|| value_error!("XMLParser.__init__() wasn't called"))
    }
}

#[py_methods]
impl TreeParser {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, #[arg(keyword, none)] target: Option<Obj>, #[arg(none)] encoding: Option<&Obj>) -> PyResult<()> {
        let encoding = optional_text(encoding, "XMLParser", "'encoding'")?.into();
        let settings = Settings { separator: Some("}".into()), encoding, joins_lines: true, ..Settings::default() };
        let target = target.unwrap_or_else(|| TreeBuilder::plain().into());
        self.0.set(Some(Ref::new(Parse {
            parser: Box::new(Parser::new(settings)),
            methods: METHODS.iter().map(|name| target.find_attr(&Str::intern(name))).collect::<PyResult<_>>()?,
            target,
            entities: Dict::new(),
            report: Field::default(),
            events: EVENTS.iter().map(|_| Field::default()).collect(),
            names: RefCell::default(),
            text: RefCell::default(),
        })));
        Ok(())
    }

    /// Parse the next piece of the document.
    fn feed(this: &Ref<Self>, data: &Obj) -> PyResult<()> {
        this.parse()?.take(this.as_obj(), data, false)
    }

    /// Parse all that has been fed, even a token that is waiting for more input.
    fn flush(this: &Ref<Self>) -> PyResult<()> {
        let parse = this.parse()?;
        let was_eager = parse.parser.settings.is_eager.replace(true);
        let result = parse.take(this.as_obj(), Bytes::new(&[]).as_obj(), false);
        parse.parser.settings.is_eager.set(was_eager);
        result
    }

    /// End the document, and return what the target's close() does.
    fn close(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        let parse = this.parse()?;
        parse.take(this.as_obj(), Bytes::new(&[]).as_obj(), true)?;
        parse.tell(Call::Close, &[])
    }

    /// Parse a whole file, and close.
    fn _parse_whole(this: &Ref<Self>, file: &Obj) -> PyResult<Option<Obj>> {
        let (parse, read) = (this.parse()?, file.get_attr(name!("read"))?);
        loop {
            let data = read.call1(&Obj::int(READ_SIZE))?;
            if !data.is_true()? {
                return Self::close(this);
            }
            parse.take(this.as_obj(), &data, false)?;
        }
    }

    /// Append a pair to a queue for each event of the given kinds.
    fn _setevents(&self, events_queue: &Obj, #[arg(none)] events_to_report: Option<&Obj>) -> PyResult<()> {
        let parse = self.parse()?;
        parse.report.set(Some(events_queue.get_attr(name!("append"))?));
        parse.events.iter().for_each(|event| event.set(None));
        for event in events_to_report.map_or_else(|| Ok(vec!["end".into_obj()]), Obj::to_vec)? {
            let name = event.cast::<Str>().ok_or_else(|| value_error!("invalid events sequence"))?;
            let kind = EVENTS
                .iter()
                .position(|known| name.eq_str(known))
                .ok_or_else(|| value_error!("unknown event '{name}'"))?;
            parse.events[kind].set(Some(event));
        }
        Ok(())
    }

    /// The text of entities that the document does not declare.
    #[py(getter)]
    fn entity(&self) -> Option<Ref<Dict>> {
        self.0.get().map(|parse| parse.entities.clone())
    }

    #[py(getter)]
    fn target(&self) -> Option<Obj> {
        self.0.get().map(|parse| parse.target.clone())
    }

    #[py(getter)]
    fn version(&self) -> String {
        format!("Expat {}.{}.{}", VERSION.0, VERSION.1, VERSION.2)
    }
}
