//! `OSError`, which picks its subclass by the error number.

use krait_object::class::Slot;
use krait_object::prelude::*;
use krait_object::types::ExceptionClass;

use super::{OfBase, reduced};

const ERRNO: usize = 0;
const STRERROR: usize = 1;
const FILENAME: usize = 2;
const FILENAME2: usize = 3;
const WRITTEN: usize = 4;

fn class_for(number: i64) -> &'static ExceptionClass {
    match i32::try_from(number).unwrap_or(0) {
        libc::EAGAIN | libc::EALREADY | libc::EINPROGRESS => &exc::BlockingIOError,
        libc::EPIPE | libc::ESHUTDOWN => &exc::BrokenPipeError,
        libc::ECHILD => &exc::ChildProcessError,
        libc::ECONNABORTED => &exc::ConnectionAbortedError,
        libc::ECONNREFUSED => &exc::ConnectionRefusedError,
        libc::ECONNRESET => &exc::ConnectionResetError,
        libc::EEXIST => &exc::FileExistsError,
        libc::ENOENT => &exc::FileNotFoundError,
        libc::EISDIR => &exc::IsADirectoryError,
        libc::ENOTDIR => &exc::NotADirectoryError,
        libc::EINTR => &exc::InterruptedError,
        libc::EACCES | libc::EPERM => &exc::PermissionError,
        libc::ESRCH => &exc::ProcessLookupError,
        libc::ETIMEDOUT => &exc::TimeoutError,
        _ => &exc::OSError,
    }
}

/// Whether a subclass has its own `__init__` but not its own `__new__`, whose arguments may then mean anything.
fn reads_arguments_in_init(class: &Type) -> bool {
    let inherited = |slot| class.slots().same(exc::OSError.class().slots(), slot);
    !inherited(Slot::Init) && inherited(Slot::New)
}

fn read_arguments(error: &Exc, args: Args<'_>) -> PyResult<()> {
    OfBase::__init__(error, args)?;
    let [number, reason, rest @ ..] = args.all() else { return Ok(()) };
    if rest.len() > 3 {
        return Ok(());
    }
    error.set_field(ERRNO, Some(number.clone()));
    error.set_field(STRERROR, Some(reason.clone()));
    match rest.first().filter(|filename| !filename.is_none()) {
        Some(count) if error.as_obj().class().is(exc::BlockingIOError.class()) && count.has_index() => {
            error.set_field(WRITTEN, Some(count.to_index()?))
        }
        Some(filename) => {
            error.set_field(FILENAME, Some(filename.clone()));
            error.set_field(FILENAME2, rest.get(2).cloned());
            error.args.set(Some(Tuple::from_slice(&args.all()[..2])));
        }
        None => {}
    }
    Ok(())
}

#[py_methods(Exception)]
impl OfOsError {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Exc> {
        let number = args
            .values()
            .first()
            .and_then(Obj::int_view)
            .filter(|_| (2..=5).contains(&args.values().len()) && class.is(exc::OSError.class()));
        let error =
            Exception::new_of(number.map_or(class, |number| class_for(number.clamped()).class()), Tuple::empty())?;
        if !reads_arguments_in_init(class) {
            read_arguments(&error, args)?;
        }
        Ok(error)
    }

    fn __init__(this: &Exc, args: Args<'_>) -> PyResult<()> {
        if reads_arguments_in_init(this.as_obj().class()) { read_arguments(this, args) } else { Ok(()) }
    }

    fn __str__(this: &Exc) -> PyResult<Ref<Str>> {
        let is_set = |field: usize| this.as_obj().members().get(field).is_some_and(Field::is_some);
        if this.field(FILENAME).is_none() && !(is_set(ERRNO) && is_set(STRERROR)) {
            return OfBase::__str__(this);
        }
        let mut text = format!("[Errno {}] {}", this.field(ERRNO).str()?, this.field(STRERROR).str()?);
        for (separator, name) in [": ", " -> "]
            .into_iter()
            .zip([FILENAME, FILENAME2].map(|field| this.field(field)))
            .take_while(|(_, name)| !name.is_none())
        {
            text += &format!("{separator}{}", name.repr()?);
        }
        Ok(Str::new(&text))
    }

    fn __reduce__(this: &Exc) -> PyResult<Obj> {
        let (mut args, filename, other) = (this.args().to_vec(), this.field(FILENAME), this.field(FILENAME2));
        if args.len() == 2 && !filename.is_none() {
            args.push(filename);
            args.extend((!other.is_none()).then(|| [none(), other]).into_iter().flatten());
        }
        reduced(this, Tuple::from_vec(args), &[])
    }

    #[py(getter)]
    fn characters_written(this: &Exc) -> PyResult<Obj> {
        Some(this.field(WRITTEN))
            .filter(|count| !count.is_none())
            .ok_or_else(|| exc::AttributeError.with("characters_written"))
    }

    #[py(setter)]
    fn set_characters_written(this: &Exc, count: Option<&Obj>) -> PyResult<()> {
        if count.is_none() {
            Self::characters_written(this)?;
        }
        count.map(Obj::to_index).transpose().map(|count| this.set_field(WRITTEN, count))
    }
}
