//! Chooses the codec and the newline handling of a `TextIOWrapper`.
//!
//! Invariant: UTF-8, ASCII and Latin-1 are handled here, so that the standard streams import no codec modules.

use krait_builtins_text::codecs::lookup_text_encoding;
use krait_object::prelude::*;
use krait_text::codec::Codec;

use super::decoder::{NewlineDecoder, Source};
use super::{Newline, TextIOWrapper};
use crate::system;

#[derive(Clone, Trace)]
pub enum Encoder {
    Native(Codec),
    Python(Obj),
}

/// The arguments of `TextIOWrapper`, after the buffer.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    pub encoding: Option<&'a str>,
    pub errors: Option<&'a str>,
    pub newline: Option<&'a str>,
    pub line_buffering: bool,
    pub write_through: bool,
}

/// The encoding to use when none is given. Issues the warning that `-X warn_default_encoding` asks for.
pub fn implied_encoding(stack_level: i32) -> PyResult<&'static str> {
    if interpreter().flag(name!("warn_default_encoding"))? {
        let arguments = [
            "'encoding' argument not specified".into_obj(),
            exc::EncodingWarning.class().to_obj(),
            stack_level.into_obj(),
        ];
        interpreter().import_from("_warnings", name!("warn"))?.call(&arguments)?;
    }
    Ok(if interpreter().flag(name!("utf8_mode"))? { "utf-8" } else { "locale" })
}

pub(super) fn parse_newline(newline: Option<&str>) -> PyResult<Newline> {
    Newline::parse(newline).ok_or_else(|| value_error!("illegal newline value: {}", newline.unwrap_or_default()))
}

/// The name of an encoding, where `locale` stands for the locale's.
pub(super) fn resolve_encoding(encoding: &str) -> Ref<Str> {
    if encoding == "locale" { Str::new(&system::locale_encoding()) } else { Str::new(encoding) }
}

impl TextIOWrapper {
    pub fn wrap(buffer: &Obj, settings: Settings<'_>) -> PyResult<Ref<Self>> {
        let wrapper = Ref::new(Self::default());
        wrapper.initialize(buffer, settings).map(|()| wrapper)
    }

    pub(super) fn initialize(&self, buffer: &Obj, settings: Settings<'_>) -> PyResult<()> {
        self.inner.set(None);
        let encoding = match settings.encoding {
            Some(encoding) => encoding,
            None => implied_encoding(1)?,
        };
        let errors = settings.errors.unwrap_or("strict");
        if settings.errors.is_some() && interpreter().flag(name!("dev_mode"))? {
            krait_builtins_text::codecs::lookup_error(errors)?;
        }
        self.set_codec(buffer, resolve_encoding(encoding), Str::new(errors), parse_newline(settings.newline)?)?;
        self.line_buffering.set(settings.line_buffering);
        self.write_through.set(settings.write_through);
        self.chunk_size.set(8192);
        self.unwritten.resize(0)?;
        self.forget_input();
        self.seekable.set(buffer.call_method(name!("seekable"), &[])?.is_true()?);
        self.telling.set(self.seekable.get());
        self.has_read1.set(crate::buffered::state_of(buffer).is_some() || buffer.has_attr(name!("read1"))?);
        self.skip_mark_unless_at_start(buffer)?;
        self.inner.set(Some(buffer.clone()));
        Ok(())
    }

    pub(super) fn set_codec(
        &self,
        buffer: &Obj,
        encoding: Ref<Str>,
        errors: Ref<Str>,
        newline: Newline,
    ) -> PyResult<()> {
        let native = Codec::from_name(encoding.as_str()?).filter(|codec| codec.extends_ascii());
        let info = native.is_none().then(|| lookup_text_encoding(encoding.as_str()?, None)).transpose()?.into_obj();
        let can = |ability: &Ref<Str>| buffer.call_method(ability, &[])?.is_true();
        let make = |factory: &Ref<Str>| info.call_method(factory, &[errors.to_obj()]);
        let source = match native {
            _ if !can(name!("readable"))? => None,
            Some(codec) => Some(Source::Native(codec, errors.clone())),
            None => Some(Source::Python(make(name!("incrementaldecoder"))?)),
        };
        let encoder = match native {
            _ if !can(name!("writable"))? => None,
            Some(codec) => Some(Encoder::Native(codec)),
            None => Some(Encoder::Python(make(name!("incrementalencoder"))?)),
        };
        self.decoder.set(source.map(|source| NewlineDecoder::new(source, newline)));
        self.encoder.set(encoder);
        self.newline.set(newline);
        self.encoding.set(Some(encoding));
        self.errors.set(Some(errors));
        Ok(())
    }

    /// Keeps the encoder from writing a byte order mark into the middle of a file.
    pub(super) fn skip_mark_unless_at_start(&self, buffer: &Obj) -> PyResult<()> {
        if self.seekable.get()
            && matches!(self.encoder.get(), Some(Encoder::Python(_)))
            && !buffer.call_method(name!("tell"), &[])?.equals(&Obj::int(0))?
        {
            self.restart_encoder(false)?;
        }
        Ok(())
    }

    pub(super) fn restart_encoder(&self, at_start: bool) -> PyResult<()> {
        match self.encoder.get() {
            Some(Encoder::Python(encoder)) if at_start => encoder.call_method(name!("reset"), &[]).map(drop),
            Some(Encoder::Python(encoder)) => encoder.call_method(name!("setstate"), &[Obj::int(0)]).map(drop),
            _ => Ok(()),
        }
    }
}
