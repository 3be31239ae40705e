//! The parser objects of `pyexpat`.

use std::cell::{Cell, RefCell};

use krait_object::prelude::*;
use krait_object::types::ByteArray;
use krait_xml::{Code, Limit, Parser};

use super::expat_error;
use super::handlers::HANDLERS;
use crate::feeding::{feed, optional_text};

/// What `ParseFile` asks for at a time.
const READ_SIZE: usize = 2048;
const EXPANSION: usize = 0;
const MEMORY: usize = 1;

/// An XML parser that calls its handlers as it reads.
#[py_class("pyexpat.xmlparser")]
pub struct XmlParser {
    pub parser: Box<Parser>,
    pub handlers: Box<[Field<Option<Obj>>]>,
    /// Gives equal names one string.
    pub names: Option<Ref<Dict>>,
    pub buffer: RefCell<String>,
    pub buffer_size: Cell<usize>,
    pub buffers_text: Cell<bool>,
    pub lists_attributes: Cell<bool>,
    pub omits_defaults: Cell<bool>,
}

fn switch(value: Option<bool>) -> PyResult<bool> {
    value.ok_or_else(|| error!(RuntimeError, "Cannot delete attribute"))
}

impl XmlParser {
    pub fn new(parser: Parser, names: Option<Ref<Dict>>) -> Self {
        let (buffer, buffers_text, lists_attributes, omits_defaults) = Default::default();
        let (parser, handlers) = (Box::new(parser), (0..HANDLERS).map(|_| Field::default()).collect());
        Self {
            parser,
            handlers,
            names,
            buffer,
            buffer_size: Cell::new(8192),
            buffers_text,
            lists_attributes,
            omits_defaults,
        }
    }

    fn failure(&self, code: Code) -> Exc {
        expat_error(&self.parser, code, code.message())
    }

    fn take(&self, data: &Obj, is_final: bool) -> PyResult<()> {
        feed(&self.parser, data, is_final, |event| self.dispatch(event))?.map_err(|code| self.failure(code))
    }

    fn limit(&self, which: usize) -> PyResult<&Limit> {
        let refusal = || expat_error(&self.parser, Code::InvalidArgument, "parser must be a root parser");
        self.parser.limits().map(|limits| limits[which]).ok_or_else(refusal)
    }

    fn set_threshold(&self, which: usize, threshold: &Obj) -> PyResult<()> {
        if threshold.to_clamped()? < 0 {
            return Err(value_error!("Cannot convert negative int"));
        }
        self.limit(which)?.threshold.set(threshold.parse()?);
        Ok(())
    }

    fn set_factor(&self, which: usize, factor: f64) -> PyResult<()> {
        if factor.is_nan() || factor < 1.0 {
            return Err(expat_error(&self.parser, Code::InvalidArgument, "'max_factor' must be at least 1.0"));
        }
        self.limit(which).map(|limit| limit.factor.set(factor as f32))
    }
}

fn line(parser: &Parser) -> i64 {
    parser.position().line as i64 + 1
}

fn column(parser: &Parser) -> i64 {
    parser.position().column as i64
}

fn byte(parser: &Parser) -> i64 {
    if parser.has_started() { parser.position().byte as i64 } else { -1 }
}

#[py_methods]
impl XmlParser {
    /// Parse the next piece of the document. isfinal says that it is the last.
    #[py(name = "Parse")]
    fn parse(&self, data: &Obj, #[arg(default = false)] isfinal: bool) -> PyResult<i32> {
        self.take(data, isfinal)?;
        self.flush().map(|()| 1)
    }

    /// Parse the rest of the document from a binary file.
    #[py(name = "ParseFile")]
    fn parse_file(&self, file: &Obj) -> PyResult<i32> {
        let read = file.find_attr(name!("read"))?.ok_or_else(|| type_error!("argument must have 'read' attribute"))?;
        loop {
            let data = read.call1(&READ_SIZE.into_obj())?;
            if !data.is_a::<Bytes>() && !data.is_a::<ByteArray>() {
                return Err(type_error!("read() did not return a bytes object (type={})", data.class().name()));
            }
            match data.length()? {
                0 => return self.parse(&data, true),
                1..=READ_SIZE => self.take(&data, false)?,
                size => {
                    return Err(value_error!(
                        "read() returned too much data: {READ_SIZE} bytes requested, {size} returned"
                    ));
                }
            }
        }
    }

    /// Set the base that relative system identifiers are reported with.
    #[py(name = "SetBase")]
    fn set_base(&self, base: &str) {
        *self.parser.settings.base.borrow_mut() = Some(base.into());
    }

    /// The base for relative system identifiers.
    #[py(name = "GetBase")]
    fn base(&self) -> Option<String> {
        self.parser.settings.base.borrow().clone()
    }

    /// In a handler, the input from the current event on.
    #[py(name = "GetInputContext")]
    fn input_context(&self) -> Option<Ref<Bytes>> {
        self.parser.is_feeding().then(|| Bytes::new(&self.parser.input_context()))
    }

    /// A parser for an external entity, with this one's handlers and settings.
    #[py(name = "ExternalEntityParserCreate")]
    fn for_entity(&self, context: &Obj, encoding: Option<&str>) -> PyResult<Ref<Self>> {
        let context = optional_text(Some(context), "ExternalEntityParserCreate", "1")?;
        Ok(Ref::new(Self {
            parser: Box::new(self.parser.for_entity(context.as_deref(), encoding.map(String::from))),
            handlers: self.handlers.iter().map(|handler| Field::new(handler.get())).collect(),
            names: self.names.clone(),
            buffer: RefCell::default(),
            buffer_size: self.buffer_size.clone(),
            buffers_text: self.buffers_text.clone(),
            lists_attributes: self.lists_attributes.clone(),
            omits_defaults: self.omits_defaults.clone(),
        }))
    }

    /// Choose when parameter entities and the external subset are read. Returns 0 if it is too late.
    #[py(name = "SetParamEntityParsing")]
    fn set_parameter_parsing(&self, flag: i32) -> i32 {
        if self.parser.is_under_way() {
            return 0;
        }
        self.parser.settings.reads_parameter_entities.set(flag.unsigned_abs().min(2) as u8);
        1
    }

    /// Ask ExternalEntityRefHandler for an external subset even if the document names none.
    #[py(name = "UseForeignDTD")]
    fn use_foreign_dtd(&self, #[arg(default = true)] flag: bool) -> PyResult<()> {
        if self.parser.is_under_way() {
            return Err(self.failure(Code::CantChangeFeatureOnceParsing));
        }
        self.parser.settings.uses_foreign_dtd.set(flag);
        Ok(())
    }

    /// Choose whether an unfinished token waits for much more input, which keeps the time linear.
    #[py(name = "SetReparseDeferralEnabled")]
    fn set_deferral(&self, enabled: bool) {
        self.parser.settings.is_eager.set(!enabled);
    }

    /// Whether an unfinished token waits for much more input.
    #[py(name = "GetReparseDeferralEnabled")]
    fn deferral(&self) -> bool {
        !self.parser.settings.is_eager.get()
    }

    /// Set how many bytes entities may produce before their limit applies.
    #[py(name = "SetBillionLaughsAttackProtectionActivationThreshold")]
    fn set_expansion_threshold(&self, threshold: &Obj) -> PyResult<()> {
        self.set_threshold(EXPANSION, threshold)
    }

    /// Set how many times entities may multiply the document.
    #[py(name = "SetBillionLaughsAttackProtectionMaximumAmplification")]
    fn set_expansion_factor(&self, max_factor: f64) -> PyResult<()> {
        self.set_factor(EXPANSION, max_factor)
    }

    /// Set how much memory declarations and names may take before their limit applies.
    #[py(name = "SetAllocTrackerActivationThreshold")]
    fn set_memory_threshold(&self, threshold: &Obj) -> PyResult<()> {
        self.set_threshold(MEMORY, threshold)
    }

    /// Set how many times the document's size declarations and names may take.
    #[py(name = "SetAllocTrackerMaximumAmplification")]
    fn set_memory_factor(&self, max_factor: f64) -> PyResult<()> {
        self.set_factor(MEMORY, max_factor)
    }

    #[py(getter, name = "CurrentLineNumber")]
    fn current_line(&self) -> i64 {
        line(&self.parser)
    }

    #[py(getter, name = "CurrentColumnNumber")]
    fn current_column(&self) -> i64 {
        column(&self.parser)
    }

    #[py(getter, name = "CurrentByteIndex")]
    fn current_byte(&self) -> i64 {
        byte(&self.parser)
    }

    #[py(getter, name = "ErrorLineNumber")]
    fn error_line(&self) -> i64 {
        line(&self.parser)
    }

    #[py(getter, name = "ErrorColumnNumber")]
    fn error_column(&self) -> i64 {
        column(&self.parser)
    }

    #[py(getter, name = "ErrorByteIndex")]
    fn error_byte(&self) -> i64 {
        byte(&self.parser)
    }

    #[py(getter, name = "ErrorCode")]
    fn error_code(&self) -> usize {
        self.parser.error().map_or(0, Code::number)
    }

    #[py(getter)]
    fn intern(&self) -> Option<Ref<Dict>> {
        self.names.clone()
    }

    #[py(getter)]
    fn buffer_used(&self) -> usize {
        self.buffer.borrow().len()
    }

    #[py(getter)]
    fn buffer_size(&self) -> usize {
        self.buffer_size.get()
    }

    #[py(setter)]
    fn set_buffer_size(&self, size: Option<&Obj>) -> PyResult<()> {
        let size = size.ok_or_else(|| error!(RuntimeError, "Cannot delete attribute"))?;
        match size.int_view().ok_or_else(|| type_error!("buffer_size must be an integer"))?.clamped() {
            ..=0 => Err(value_error!("buffer_size must be greater than zero")),
            size if size > i32::MAX.into() => Err(value_error!("buffer_size must not be greater than {}", i32::MAX)),
            size if size as usize == self.buffer_size.get() => Ok(()),
            size => self.flush().map(|()| self.buffer_size.set(size as usize)),
        }
    }

    #[py(getter)]
    fn buffer_text(&self) -> bool {
        self.buffers_text.get()
    }

    #[py(setter)]
    fn set_buffer_text(&self, on: Option<bool>) -> PyResult<()> {
        self.buffers_text.set(switch(on)?);
        if self.buffers_text.get() { Ok(()) } else { self.flush() }
    }

    #[py(getter)]
    fn namespace_prefixes(&self) -> bool {
        self.parser.settings.reports_prefixes.get()
    }

    #[py(setter)]
    fn set_namespace_prefixes(&self, on: Option<bool>) -> PyResult<()> {
        switch(on).map(|on| self.parser.settings.reports_prefixes.set(on))
    }

    #[py(getter)]
    fn ordered_attributes(&self) -> bool {
        self.lists_attributes.get()
    }

    #[py(setter)]
    fn set_ordered_attributes(&self, on: Option<bool>) -> PyResult<()> {
        switch(on).map(|on| self.lists_attributes.set(on))
    }

    #[py(getter)]
    fn specified_attributes(&self) -> bool {
        self.omits_defaults.get()
    }

    #[py(setter)]
    fn set_specified_attributes(&self, on: Option<bool>) -> PyResult<()> {
        switch(on).map(|on| self.omits_defaults.set(on))
    }
}
