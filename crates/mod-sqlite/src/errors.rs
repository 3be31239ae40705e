//! The exception classes of the database API, and which result code gives which.

use std::cell::RefCell;
use std::ffi::CStr;

use krait_object::class::new_class;
use krait_object::prelude::*;
use libsqlite3_sys as ffi;

use crate::constants::RESULT_CODES;

/// Each class is named as here, with "Error" after it, and they are listed after their bases.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Warning,
    Error,
    Interface,
    Database,
    Internal,
    Operational,
    Programming,
    Integrity,
    Data,
    NotSupported,
}

use Kind::*;

#[derive(Default)]
struct Classes(RefCell<Vec<Ref<Type>>>);

pub fn add_classes(module: &Ref<Module>) -> PyResult<()> {
    let classes = &interpreter().state::<Classes>().0;
    for kind in [Warning, Error, Interface, Database, Internal, Operational, Programming, Integrity, Data, NotSupported]
    {
        if classes.borrow().len() == kind as usize {
            let (base, suffix) = match kind {
                Warning | Error => (exc::Exception.class().to_ref(), ""),
                Interface | Database => (Error.class(), "Error"),
                _ => (Database.class(), "Error"),
            };
            let class = new_class(&format!("sqlite3.{kind:?}{suffix}"), &[&base], "")?;
            classes.borrow_mut().push(class);
        }
        module.add_type(&kind.class())?;
    }
    Ok(())
}

impl Kind {
    pub fn class(self) -> Ref<Type> {
        let known = interpreter().state::<Classes>().0.borrow().get(self as usize).cloned();
        known.unwrap_or_else(|| exc::Exception.class().to_ref())
    }

    pub fn raise(self, message: impl IntoObj) -> Exc {
        self.class().raise(Tuple::new([message.into_obj()]))
    }
}

pub fn misuse(message: impl IntoObj) -> Exc {
    Programming.raise(message)
}

/// The exception for an extended result code.
pub fn failure(code: i32, message: &CStr) -> Exc {
    let kind = match code & 0xFF {
        ffi::SQLITE_NOMEM => return memory_error(),
        ffi::SQLITE_INTERNAL | ffi::SQLITE_NOTFOUND => Internal,
        ffi::SQLITE_CORRUPT => Database,
        ffi::SQLITE_ERROR..=ffi::SQLITE_SCHEMA => Operational,
        ffi::SQLITE_TOOBIG => Data,
        ffi::SQLITE_CONSTRAINT | ffi::SQLITE_MISMATCH => Integrity,
        ffi::SQLITE_MISUSE | ffi::SQLITE_RANGE => Interface,
        _ => Database,
    };
    let error = kind.raise(&*message.to_string_lossy());
    let name = RESULT_CODES.iter().find(|(_, known)| *known == code).map_or("unknown", |(name, _)| name);
    let described = (error.as_obj().set_attr(name!("sqlite_errorcode"), &code.into_obj()))
        .and_then(|()| error.as_obj().set_attr(name!("sqlite_errorname"), &name.into_obj()));
    described.err().unwrap_or(error)
}
