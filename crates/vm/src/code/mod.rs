//! Code objects. Each is a view of an image; its constants and names become objects on first use.

mod methods;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use krait_bytecode::{CodeView, ConstView, flags, image, local_kind, location_table};
use krait_numeric::{IBig, Sign, UBig};
use krait_object::memory::trace::Visitor;
use krait_object::prelude::*;
use krait_object::types::{Complex, FrozenSet, Slice};

use crate::register::{Body, Instr};
use crate::tracing::{Watched, is_watching};

#[derive(Clone)]
enum Image {
    Embedded(&'static [u8]),
    Shared(Rc<[u8]>),
}

impl Image {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Embedded(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

/// Compiled Python code. The fields up to `qualname` lie where CPython has them.
#[py_class("code", symbol = "PyCode_Type", weakref, manual_trace)]
pub struct Code {
    _c_size: usize,
    consts: OnceCell<Ref<Tuple>>,
    names: OnceCell<Ref<Tuple>>,
    _c_exception_table: usize,
    pub flags: u32,
    pub argcount: u32,
    pub posonlyargcount: u32,
    pub kwonlyargcount: u32,
    _c_stack_size: u32,
    pub first_line: u32,
    _c_counts: [u32; 4],
    pub free_count: u32,
    /// Where in the image this code object is.
    position: u32,
    local_names: OnceCell<Ref<Tuple>>,
    _c_local_kinds: usize,
    pub filename: Field<Ref<Str>>,
    name: OnceCell<Ref<Str>>,
    qualname: OnceCell<Ref<Str>>,
    image: Image,
    body: OnceCell<Box<Body>>,
    /// The result of `co_code`, which is the same object each time.
    bytecode: Field<Option<Ref<Bytes>>>,
    hash: Cell<Option<i64>>,
    watched: OnceCell<Box<Watched>>,
}

// SAFETY: visiting nothing is always safe. As in CPython, constants are taken to be in no cycle.
unsafe impl Trace for Code {
    fn trace(&self, _: &mut Visitor<'_>) {}
}

/// Told of each part of an embedded image that is about to be read.
#[derive(Default)]
pub struct ImageReader(pub Cell<Option<WillRead>>);

type WillRead = fn(&[u8]);

/// Set by `-X no_debug_ranges`: positions then have lines only.
#[derive(Default)]
pub struct NoDebugRanges(pub Cell<bool>);

/// Everything that makes a code object, as `marshal` stores it.
#[derive(Clone)]
pub struct CodeParts {
    pub argcount: u32,
    pub posonlyargcount: u32,
    pub kwonlyargcount: u32,
    pub stacksize: u32,
    pub flags: u32,
    pub bytecode: Ref<Bytes>,
    pub consts: Ref<Tuple>,
    pub names: Ref<Tuple>,
    pub localsplus_names: Ref<Tuple>,
    pub localsplus_kinds: Ref<Bytes>,
    pub filename: Ref<Str>,
    pub name: Ref<Str>,
    pub qualname: Ref<Str>,
    pub first_line: u32,
    pub linetable: Ref<Bytes>,
    pub exceptiontable: Ref<Bytes>,
}

fn intern(text: &[u8]) -> Ref<Str> {
    if text.is_ascii() {
        Str::intern_text(Text::Latin1(text))
    } else {
        Str::intern_text(TextBuf::from_wtf8(text).as_text())
    }
}

fn tuple_of<T>(mut items: impl ExactSizeIterator<Item = T>, mut convert: impl FnMut(T) -> Obj) -> Ref<Tuple> {
    Tuple::from_fn(items.len(), |_| items.next().map(&mut convert).unwrap_or_default())
}

fn interned_names(names: &Tuple) -> PyResult<Ref<Tuple>> {
    let intern = |name: &Obj| Some(Str::intern_text(name.cast::<Str>()?.text()).into());
    let names = names.iter().map(intern).collect::<Option<_>>();
    names.map(Tuple::from_vec).ok_or_else(|| type_error!("name tuples must contain only strings"))
}

impl Code {
    fn new(image: Image, position: u32, filename: &Ref<Str>) -> Ref<Self> {
        let view = CodeView::at(image.bytes(), position);
        Ref::new(Self {
            _c_size: 0,
            consts: OnceCell::new(),
            names: OnceCell::new(),
            _c_exception_table: 0,
            flags: view.flags(),
            argcount: view.argcount(),
            posonlyargcount: view.posonlyargcount(),
            kwonlyargcount: view.kwonlyargcount(),
            _c_stack_size: 0,
            first_line: view.first_line(),
            _c_counts: [0; 4],
            free_count: view.free_count(),
            position,
            local_names: OnceCell::new(),
            _c_local_kinds: 0,
            filename: Field::new(filename.clone()),
            name: OnceCell::new(),
            qualname: OnceCell::new(),
            image,
            body: OnceCell::new(),
            bytecode: Field::default(),
            hash: Cell::new(None),
            watched: OnceCell::new(),
        })
    }

    /// The code in an image that the compiler has just written.
    pub fn from_image(image: Vec<u8>, filename: &Ref<Str>) -> PyResult<Ref<Self>> {
        Ok(Self::new(Image::Shared(image.into()), 0, filename))
    }

    /// The code in an image that is part of the binary.
    pub fn from_embedded(view: CodeView<'static>, filename: &Ref<Str>) -> Ref<Self> {
        Self::new(Image::Embedded(view.image()), view.position(), filename)
    }

    /// Checks the counts. The bytecode is verified at the first call.
    pub fn from_parts(parts: CodeParts) -> PyResult<Ref<Self>> {
        let variadic = (parts.flags & (flags::VARARGS | flags::VARKEYWORDS)).count_ones();
        let parameters = u64::from(parts.argcount) + u64::from(parts.kwonlyargcount) + u64::from(variadic);
        let locals = parts.localsplus_kinds.iter().filter(|&kind| kind & local_kind::LOCAL != 0).count();
        if parts.posonlyargcount > parts.argcount || parts.localsplus_names.len() != parts.localsplus_kinds.len() {
            return Err(error!(SystemError, "the parts of a code object do not agree"));
        }
        if !parts.bytecode.len().is_multiple_of(2) {
            return Err(value_error!("code: co_code is malformed"));
        }
        if parameters > locals as u64 {
            return Err(value_error!("code: co_varnames is too small"));
        }
        let (names, local_names) = (interned_names(&parts.names)?, interned_names(&parts.localsplus_names)?);
        let image = image::write(&krait_bytecode::Code {
            name: Vec::new(),
            qualname: Vec::new(),
            first_line: parts.first_line,
            argcount: parts.argcount,
            posonlyargcount: parts.posonlyargcount,
            kwonlyargcount: parts.kwonlyargcount,
            stacksize: parts.stacksize,
            flags: parts.flags,
            bytecode: parts.bytecode.to_vec(),
            consts: Vec::new(),
            names: Vec::new(),
            localsplus_names: vec![Vec::new(); local_names.len()],
            localsplus_kinds: parts.localsplus_kinds.to_vec(),
            linetable: parts.linetable.to_vec(),
            exceptiontable: parts.exceptiontable.to_vec(),
        });
        let code = Self::from_image(image, &parts.filename)?;
        code.consts.get_or_init(|| Tuple::from_slice(&parts.consts));
        code.names.get_or_init(|| names);
        code.local_names.get_or_init(|| local_names);
        code.name.get_or_init(|| parts.name);
        code.qualname.get_or_init(|| parts.qualname);
        Ok(code)
    }

    pub fn parts(&self) -> CodeParts {
        let view = self.view();
        CodeParts {
            argcount: self.argcount,
            posonlyargcount: self.posonlyargcount,
            kwonlyargcount: self.kwonlyargcount,
            stacksize: view.stacksize(),
            flags: self.flags,
            bytecode: Bytes::new(view.bytecode()),
            consts: self.consts().clone(),
            names: self.names().clone(),
            localsplus_names: self.local_names().clone(),
            localsplus_kinds: Bytes::new(view.localsplus_kinds()),
            filename: self.filename.get(),
            name: self.name().clone(),
            qualname: self.qualname().clone(),
            first_line: self.first_line,
            linetable: Bytes::new(view.linetable()),
            exceptiontable: Bytes::new(view.exceptiontable()),
        }
    }

    /// The bytecode and its tables. Constants and names come from the methods of the same names.
    pub(crate) fn view(&self) -> CodeView<'_> {
        CodeView::at(self.image.bytes(), self.position)
    }

    fn constant(&self, view: ConstView<'_>) -> Obj {
        let all = |items| tuple_of::<ConstView<'_>>(items, |item| self.constant(item));
        match view {
            ConstView::None => none(),
            ConstView::Ellipsis => krait_object::ellipsis(),
            ConstView::Bool(value) => Obj::bool(value),
            ConstView::Int(value) => Obj::int(value),
            ConstView::BigInt { negative, magnitude } => Obj::big_int(IBig::from_parts(
                if negative { Sign::Negative } else { Sign::Positive },
                UBig::from_le_bytes(magnitude),
            )),
            ConstView::Float(value) => Obj::float(value),
            ConstView::Complex(real, imag) => Ref::new(Complex { real, imag }).into(),
            ConstView::Str(text) if text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
                intern(text).into()
            }
            ConstView::Str(text) if text.is_ascii() => Text::Latin1(text).into_obj(),
            ConstView::Str(text) => TextBuf::from_wtf8(text).into_obj(),
            ConstView::Bytes(data) => Bytes::new(data).into(),
            ConstView::Tuple(items) => all(items).into(),
            ConstView::FrozenSet(items) => FrozenSet::from_items(&all(items)).map(Obj::from).unwrap_or_default(),
            ConstView::Slice(items) => {
                let [start, stop, step] =
                    [0, 1, 2].map(|index| items.get(index).map(|item| self.constant(item)).unwrap_or_default());
                Ref::new(Slice { start, stop, step }).into()
            }
            ConstView::Code(inner) => Self::new(self.image.clone(), inner.position(), &self.filename.get()).into(),
        }
    }

    pub fn consts(&self) -> &Ref<Tuple> {
        self.consts.get_or_init(|| tuple_of(self.view().consts(), |view| self.constant(view)))
    }

    pub fn names(&self) -> &Ref<Tuple> {
        self.names.get_or_init(|| tuple_of(self.view().names(), |name| intern(name).into()))
    }

    /// The names of the locals, then of the other cells, then of the free variables.
    pub fn local_names(&self) -> &Ref<Tuple> {
        self.local_names.get_or_init(|| tuple_of(self.view().localsplus_names(), |name| intern(name).into()))
    }

    pub fn local_name(&self, index: usize) -> Ref<Str> {
        self.local_names().get(index).and_then(Obj::cast).cloned().unwrap_or_else(Str::empty)
    }

    pub fn name(&self) -> &Ref<Str> {
        self.name.get_or_init(|| intern(self.view().name()))
    }

    pub fn qualname(&self) -> &Ref<Str> {
        self.qualname.get_or_init(|| intern(self.view().qualname()))
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn docstring(&self) -> Obj {
        let first = || {
            self.consts
                .get()
                .map_or_else(|| self.view().consts().next().map(|view| self.constant(view)), |all| all.first().cloned())
        };
        self.has(flags::HAS_DOCSTRING).then(first).flatten().filter(Obj::is_a::<Str>).unwrap_or_default()
    }

    /// The line of the bytecode instruction at an offset, if it has one.
    pub fn line_at(&self, offset: u32) -> Option<i32> {
        let location = location_table::find(self.view().linetable(), self.first_line, offset);
        location.ok().map(|location| location.line).filter(|&line| line >= 0)
    }

    /// The line of a register instruction, if it has one.
    #[inline]
    pub(crate) fn line_of(&self, body: &Body, ip: *const Instr) -> Option<i32> {
        let find_lines = || {
            let entries: Vec<_> =
                location_table::entries(self.view().linetable(), self.first_line).map_while(Result::ok).collect();
            let line = |offset| {
                entries
                    .get(entries.partition_point(|entry| entry.end <= offset))
                    .map_or(-1, |entry| entry.location.line)
            };
            body.sites.iter().map(|site| line(site.offset)).collect()
        };
        // Finding them allocates, and `tracemalloc` then asks for a line.
        let lines = body.lines.get().unwrap_or_else(|| {
            let found = find_lines();
            body.lines.get_or_init(|| found)
        });
        lines.get(body.index_of(ip)).copied().filter(|&line| line >= 0)
    }

    #[inline(always)]
    pub fn translated(&self) -> Option<&Body> {
        self.body.get().map(|body| &**body)
    }

    /// The register code, which the first call makes.
    pub fn body(this: &Ref<Self>) -> PyResult<&Body> {
        if let Some(body) = this.translated() {
            return Ok(body);
        }
        if let (Image::Embedded(_), Some(will_read)) = (&this.image, interpreter().state::<ImageReader>().0.get()) {
            will_read(this.view().bytecode());
        }
        let body = crate::translate::translate(this).map_err(|fault| {
            let decoded = krait_bytecode::instructions(this.view().bytecode()).map_while(Result::ok).last();
            let number = this.view().bytecode().get(decoded.map_or(0, |last| last.next_offset as usize));
            let detail = number
                .filter(|&&number| krait_bytecode::Opcode::from_u8(number).is_none())
                .map(|number| format!(" {number}"));
            error!(SystemError, "cannot run {}: {}{}", this.qualname(), fault.0, detail.unwrap_or_default())
        })?;
        let body = this.body.get_or_init(|| Box::new(body));
        if is_watching() {
            crate::run::probe::start_diverting(this);
        }
        Ok(body)
    }

    pub fn watched(&self) -> &Watched {
        self.watched.get_or_init(Box::default)
    }

    /// Renames the file of this code and of the code inside it, after a move of its `.pyc`.
    pub fn set_filename(&self, filename: &Ref<Str>) {
        self.filename.set(filename.clone());
        let inner = self.consts.get().into_iter().flat_map(|consts| consts.iter()).filter_map(Obj::cast::<Self>);
        inner.filter(|_| thread().check_stack().is_ok()).for_each(|code| code.set_filename(filename));
    }
}
