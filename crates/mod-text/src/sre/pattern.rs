//! `re.Pattern`.
//!
//! Invariant: a pattern that depends on the locale is translated again whenever it meets another locale.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

use krait_builtins_containers::MappingProxy;
use krait_object::prelude::*;
use krait_regex::{Anchor, Locale, Matcher, Program};

use super::matched::Match;
use super::scan::{Matches, Scan, Scanner};
use super::subject::Subject;
use super::substitute::substitute;

const LOCALE: i32 = 4;
const UNICODE: i32 = 32;
const ASCII: i32 = 256;
/// The flags from the second bit up.
const FLAG_NAMES: &str = "IGNORECASE LOCALE MULTILINE DOTALL UNICODE VERBOSE DEBUG ASCII";

/// A compiled regular expression.
#[py_class("re.Pattern", weakref)]
pub struct Pattern {
    source: Obj,
    flags: i32,
    code: Box<[u32]>,
    pub groups: usize,
    pub group_numbers: Ref<Dict>,
    /// The name of each group, or `None`.
    pub group_names: Ref<Tuple>,
    /// `None` for a pattern without source, which takes either kind of subject.
    pub is_bytes: Option<bool>,
    program: RefCell<Rc<Program>>,
    pub spare_matcher: Cell<Option<Box<Matcher>>>,
}

#[allow(unsafe_code)]
fn current_locale() -> Locale {
    Locale::from_fn(|byte| {
        let c = byte.into();
        // SAFETY: these functions accept any value of an unsigned char.
        unsafe { (libc::tolower(c) as u8, libc::toupper(c) as u8, libc::isalnum(c) != 0) }
    })
}

fn translate(code: &[u32], groups: usize, locale: Option<Locale>) -> PyResult<Rc<Program>> {
    Program::new(code, groups, locale).map(Rc::new).map_err(|_| error!(RuntimeError, "invalid SRE code"))
}

impl Pattern {
    pub fn new(
        source: &Obj,
        flags: i32,
        code: Box<[u32]>,
        groups: usize,
        group_numbers: Ref<Dict>,
        group_names: Ref<Tuple>,
    ) -> PyResult<Ref<Self>> {
        let is_bytes = (!source.is_none()).then(|| Subject::of(source)).transpose()?.map(|source| source.is_bytes());
        let program = RefCell::new(translate(&code, groups, (is_bytes != Some(false)).then(current_locale))?);
        let (source, spare_matcher) = (source.clone(), Cell::new(None));
        Ok(Ref::new(Self { source, flags, code, groups, group_numbers, group_names, is_bytes, program, spare_matcher }))
    }

    #[inline]
    pub fn program(&self) -> PyResult<Rc<Program>> {
        let program = self.program.borrow().clone();
        if program.locale().is_none() { Ok(program) } else { self.program_for_current_locale(program) }
    }

    #[cold]
    fn program_for_current_locale(&self, last: Rc<Program>) -> PyResult<Rc<Program>> {
        let locale = current_locale();
        if last.locale() == Some(&locale) {
            return Ok(last);
        }
        translate(&self.code, self.groups, Some(locale)).inspect(|program| drop(self.program.replace(program.clone())))
    }
}

#[py_methods]
impl Pattern {
    /// The match that starts at pos, or None.
    fn r#match(
        this: &Ref<Self>,
        #[arg(named)] string: &Obj,
        #[arg(default = 0)] pos: isize,
        #[arg(default = isize::MAX)] endpos: isize,
    ) -> PyResult<Option<Ref<Match>>> {
        Scan::new(this, string, pos, endpos)?.next_match(Anchor::Start)
    }

    /// The match that spans from pos to endpos, or None.
    fn fullmatch(
        this: &Ref<Self>,
        #[arg(named)] string: &Obj,
        #[arg(default = 0)] pos: isize,
        #[arg(default = isize::MAX)] endpos: isize,
    ) -> PyResult<Option<Ref<Match>>> {
        Scan::new(this, string, pos, endpos)?.next_match(Anchor::Both)
    }

    /// The first match, or None.
    fn search(
        this: &Ref<Self>,
        #[arg(named)] string: &Obj,
        #[arg(default = 0)] pos: isize,
        #[arg(default = isize::MAX)] endpos: isize,
    ) -> PyResult<Option<Ref<Match>>> {
        Scan::new(this, string, pos, endpos)?.next_match(Anchor::None)
    }

    /// The text of every match; or of its one group; or a tuple of the texts of its groups.
    fn findall(
        this: &Ref<Self>,
        #[arg(named)] string: &Obj,
        #[arg(default = 0)] pos: isize,
        #[arg(default = isize::MAX)] endpos: isize,
    ) -> PyResult<Ref<List>> {
        let (mut scan, found) = (Scan::new(this, string, pos, endpos)?, List::new(Vec::new()));
        while let Some(span) = scan.next(Anchor::None)? {
            let group = |index: usize| scan.subject.slice(scan.group(index + 1).unwrap_or_default());
            found.push(match this.groups {
                0 => scan.subject.slice(span),
                1 => group(0),
                count => Tuple::from_fn(count, group).into(),
            })?;
        }
        Ok(found)
    }

    /// An iterator over every match.
    fn finditer(
        this: &Ref<Self>,
        #[arg(named)] string: &Obj,
        #[arg(default = 0)] pos: isize,
        #[arg(default = isize::MAX)] endpos: isize,
    ) -> PyResult<Ref<Matches>> {
        Ok(Ref::new(Matches(Field::new(Some(Self::scanner(this, string, pos, endpos)?)))))
    }

    /// An object whose match and search methods go on from the last match.
    fn scanner(
        this: &Ref<Self>,
        #[arg(named)] string: &Obj,
        #[arg(default = 0)] pos: isize,
        #[arg(default = isize::MAX)] endpos: isize,
    ) -> PyResult<Ref<Scanner>> {
        Scan::new(this, string, pos, endpos).map(Scan::into_scanner)
    }

    /// The pieces between matches, with the text of each group between them. A maxsplit of 0 means no limit.
    fn split(this: &Ref<Self>, #[arg(named)] string: &Obj, #[arg(default = 0)] maxsplit: isize) -> PyResult<Ref<List>> {
        let (mut scan, pieces) = (Scan::new(this, string, 0, isize::MAX)?, List::new(Vec::new()));
        let mut start = 0;
        for _ in 0..if maxsplit == 0 { isize::MAX } else { maxsplit } {
            let Some(span) = scan.next(Anchor::None)? else { break };
            pieces.push(scan.subject.slice(start..span.start))?;
            for number in 1..=this.groups {
                pieces.push(scan.group(number).map(|group| scan.subject.slice(group)).into_obj())?;
            }
            start = span.end;
        }
        pieces.push(scan.subject.slice(start..usize::MAX)).map(|()| pieces)
    }

    /// The string with each match replaced by a template, or by what a function returns. A count of 0 means all.
    fn sub(
        this: &Ref<Self>,
        #[arg(named)] repl: &Obj,
        string: &Obj,
        #[arg(default = 0)] count: isize,
    ) -> PyResult<Obj> {
        Ok(substitute(this, repl, string, count)?.0)
    }

    /// Like sub, and also returns the number of replacements.
    fn subn(
        this: &Ref<Self>,
        #[arg(named)] repl: &Obj,
        string: &Obj,
        #[arg(default = 0)] count: isize,
    ) -> PyResult<(Obj, isize)> {
        substitute(this, repl, string, count)
    }

    fn __repr__(&self) -> PyResult<TextBuf> {
        let implied = self.is_bytes == Some(false) && self.flags & (LOCALE | UNICODE | ASCII) == UNICODE;
        let flags = self.flags & !if implied { UNICODE } else { 0 };
        let named = (1..).zip(FLAG_NAMES.split(' ')).filter(|(bit, _)| flags >> bit & 1 != 0);
        let unnamed = Some(flags & !0x1FE).filter(|&rest| rest != 0).map(|rest| format!("{rest:#x}"));
        let flags = named.map(|(_, name)| format!("re.{name}")).chain(unnamed).collect::<Vec<_>>().join("|");
        let mut out = TextBuf::from("re.compile(");
        out.extend(self.source.repr()?.text().iter().take(200));
        [if flags.is_empty() { "" } else { ", " }, &flags, ")"].into_iter().for_each(|part| out.push_str(part));
        Ok(out)
    }

    fn __hash__(&self) -> PyResult<i64> {
        let code = foldhash::fast::FixedState::default().hash_one((self.flags, &self.code));
        Ok((self.source.hash()? ^ code as i64) & i64::MAX)
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.exact::<Self>().filter(|_| op.is_equality()) else { return Ok(not_implemented()) };
        let alike = (self.flags, self.is_bytes, &self.code) == (other.flags, other.is_bytes, &other.code);
        Ok(Obj::bool((alike && self.source.equals(&other.source)?) == (op == CompareOp::Eq)))
    }

    fn __copy__(this: Obj) -> Obj {
        this
    }

    fn __deepcopy__(this: Obj, _memo: &Obj) -> Obj {
        this
    }

    /// A generic alias such as Pattern[str].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// The source that it was compiled from.
    #[py(getter)]
    fn pattern(&self) -> &Obj {
        &self.source
    }

    /// The flags that it was compiled with.
    #[py(getter)]
    fn flags(&self) -> i32 {
        self.flags
    }

    /// The number of capturing groups.
    #[py(getter)]
    fn groups(&self) -> usize {
        self.groups
    }

    /// The number of each named group.
    #[py(getter)]
    fn groupindex(&self) -> Obj {
        if self.group_numbers.is_empty() {
            Dict::new().into()
        } else {
            MappingProxy::new(self.group_numbers.to_obj()).into()
        }
    }
}
