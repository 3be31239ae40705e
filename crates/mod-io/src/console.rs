//! `print` and `input`.

use krait_object::prelude::*;
use krait_object::protocol::call::call_with_first;

use crate::text::TextIOWrapper;

fn standard(name: &Ref<Str>) -> PyResult<Obj> {
    interpreter().sys.get_name(name).ok_or_else(|| error!(RuntimeError, "lost sys.{name}"))
}

/// Writes `str(value)`.
#[inline]
fn write(file: &Obj, value: &Obj) -> PyResult<()> {
    let method = name!("write");
    match file.exact::<TextIOWrapper>().filter(|_| file.own_attribute(method).is_none()) {
        Some(wrapper) => wrapper.write(&value.str()?).map(drop),
        None if let Some(write) = file.unbound_method(method) => {
            call_with_first(&write, file, Args::one(value.str()?.as_obj())).map(drop)
        }
        None => file.get_attr(method)?.call1(value.str()?.as_obj()).map(drop),
    }
}

fn flush(file: &Obj) -> PyResult<Obj> {
    file.call_method(name!("flush"), &[])
}

type Edit = fn(&str) -> PyResult<Obj>;

/// What `input` calls with its prompt at a terminal, once `readline` is imported.
#[derive(Default)]
pub struct LineEditor(pub std::cell::Cell<Option<Edit>>);

/// Whether a stream is this standard descriptor, and that is a terminal.
fn is_terminal(stream: &Obj, fd: i64) -> bool {
    let ask = |method| stream.call_method(method, &[]).unwrap_or_default();
    ask(name!("fileno")).small_int() == Some(fd) && ask(name!("isatty")).as_bool() == Some(true)
}

#[py_functions]
impl Functions {
    /// Writes the values to a stream, by default sys.stdout, with sep between them and end after them.
    fn print(
        args: &[Obj],
        #[arg(none)] sep: Option<&Obj>,
        #[arg(none)] end: Option<&Obj>,
        #[arg(none)] file: Option<Obj>,
        #[arg(default = false, name = "flush")] flushes: bool,
    ) -> PyResult<()> {
        let file = file.map_or_else(|| standard(name!("stdout")), Ok)?;
        if file.is_none() {
            return Ok(());
        }
        for (name, value) in [("sep", sep), ("end", end)] {
            if let Some(other) = value.filter(|value| !value.is_a::<Str>()) {
                return Err(type_error!("{name} must be None or a string, not {}", other.class().name()));
            }
        }
        for (index, value) in args.iter().enumerate() {
            if index > 0 {
                write(&file, sep.unwrap_or(name!(" ").as_obj()))?;
            }
            write(&file, value)?;
        }
        write(&file, end.unwrap_or(name!("\n").as_obj()))?;
        if flushes { flush(&file).map(drop) } else { Ok(()) }
    }

    /// Writes the prompt to sys.stdout, and reads a line from sys.stdin, without its newline.
    fn input(prompt: Option<&Obj>) -> PyResult<Obj> {
        let present = |name: &Ref<Str>| {
            Some(standard(name)?).filter(|file| !file.is_none()).ok_or_else(|| error!(RuntimeError, "lost sys.{name}"))
        };
        let (input, output, errors) = (present(name!("stdin"))?, present(name!("stdout"))?, present(name!("stderr"))?);
        interpreter().audit("builtins.input", || Tuple::new([prompt.into_obj()]))?;
        // A stream that cannot be flushed is no reason not to read.
        _ = flush(&errors);
        if let Some(edit) = interpreter().state::<LineEditor>().0.get()
            && is_terminal(&input, 0)
            && is_terminal(&output, 1)
        {
            _ = flush(&output);
            return edit(&prompt.map_or(Ok(String::new()), |prompt| prompt.str().map(|prompt| prompt.to_string()))?);
        }
        prompt.map_or(Ok(()), |prompt| write(&output, prompt))?;
        _ = flush(&output);
        let line = input.call_method(name!("readline"), &[])?;
        let text = match (line.cast::<Str>(), line.cast::<Bytes>()) {
            (Some(string), _) => string.text(),
            (_, Some(bytes)) => Text::Latin1(bytes),
            _ => return Err(type_error!("object.readline() returned non-string")),
        };
        match text.iter().next_back() {
            None => Err(error!(EOFError, "EOF when reading a line")),
            Some(0x0A) => line.call_method(
                name!("removesuffix"),
                &[if line.is_a::<Str>() { "\n".into_obj() } else { Bytes::new(b"\n").into() }],
            ),
            Some(_) => Ok(line),
        }
    }
}
