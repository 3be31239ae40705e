//! Finds one match after another in a subject.
//!
//! Invariant: the match after an empty one has to end later, so a scan always ends.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use krait_object::prelude::*;
use krait_regex::{Abort, Anchor, Matcher, Program, Query};

use super::matched::Match;
use super::pattern::Pattern;
use super::subject::Subject;

/// Where the next match is to be looked for.
#[derive(Clone, Copy)]
struct Progress {
    position: usize,
    must_advance: bool,
}

/// A pattern at work on a subject, with the groups of the last match.
pub struct Scan<'a> {
    pub pattern: &'a Ref<Pattern>,
    string: &'a Obj,
    pub subject: Subject,
    /// The `pos` and `endpos` that were asked for, cut to fit.
    bounds: [usize; 2],
    progress: Progress,
    program: Rc<Program>,
    /// Borrowed from the pattern, and returned when the scan ends.
    matcher: Option<Box<Matcher>>,
}

impl<'a> Scan<'a> {
    #[inline]
    pub fn new(pattern: &'a Ref<Pattern>, string: &'a Obj, pos: isize, endpos: isize) -> PyResult<Self> {
        let subject = Subject::of(string)?;
        match (pattern.is_bytes, subject.is_bytes()) {
            (Some(false), true) => return Err(type_error!("cannot use a string pattern on a bytes-like object")),
            (Some(true), false) => return Err(type_error!("cannot use a bytes pattern on a string-like object")),
            _ => {}
        }
        let bounds = [pos, endpos].map(|bound| (bound.max(0) as usize).min(subject.text().len()));
        Self::resume(pattern, string, subject, bounds, Progress { position: bounds[0], must_advance: false })
    }

    #[inline]
    fn resume(
        pattern: &'a Ref<Pattern>,
        string: &'a Obj,
        subject: Subject,
        bounds: [usize; 2],
        progress: Progress,
    ) -> PyResult<Self> {
        Ok(Self {
            pattern,
            string,
            subject,
            bounds,
            progress,
            program: pattern.program()?,
            matcher: pattern.spare_matcher.take(),
        })
    }

    /// The span of the next match.
    #[inline]
    pub fn next(&mut self, anchor: Anchor) -> PyResult<Option<Range<usize>>> {
        let Progress { position: start, must_advance } = self.progress;
        let query = Query { text: self.subject.text().slice(..self.bounds[1]), start, anchor, must_advance };
        let mut interruption = None;
        let mut poll = || interpreter().check_signals().map_err(|error| interruption = Some(error)).is_ok();
        match self.matcher.get_or_insert_default().find(&self.program, query, &mut poll) {
            Ok(found) => {
                Ok(found.inspect(|span| self.progress = Progress { position: span.end, must_advance: span.is_empty() }))
            }
            Err(Abort::Interrupted | Abort::NoMemory) => Err(interruption.unwrap_or_else(memory_error)),
        }
    }

    /// The span of a capturing group in the last match, counting from 1.
    #[inline]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        self.matcher.as_ref()?.group(number - 1).map(|(start, end)| start..end)
    }

    /// The object for the last match, which had this span.
    #[inline]
    pub fn to_match(&self, span: Range<usize>) -> Ref<Match> {
        let last_group =
            self.matcher.as_ref().and_then(|matcher| matcher.last_group(&self.program)).map(|index| index + 1);
        let spans = (0..self.pattern.groups + 1)
            .map(|number| if number == 0 { Some(span.clone()) } else { self.group(number) });
        Match::new(self.pattern, self.string, self.bounds, spans, last_group)
    }

    #[inline]
    pub fn next_match(&mut self, anchor: Anchor) -> PyResult<Option<Ref<Match>>> {
        Ok(self.next(anchor)?.map(|span| self.to_match(span)))
    }

    /// The scan as an object that can go on later.
    pub fn into_scanner(self) -> Ref<Scanner> {
        Ref::new(Scanner {
            pattern: self.pattern.clone(),
            string: self.string.clone(),
            subject: self.subject.clone(),
            bounds: self.bounds,
            progress: Cell::new(Some(self.progress)),
            running: Cell::new(false),
        })
    }
}

impl Drop for Scan<'_> {
    #[inline]
    fn drop(&mut self) {
        self.matcher.iter_mut().for_each(|matcher| matcher.shrink());
        self.pattern.spare_matcher.set(self.matcher.take());
    }
}

#[py_class("_sre.SRE_Scanner")]
pub struct Scanner {
    pattern: Ref<Pattern>,
    string: Obj,
    subject: Subject,
    bounds: [usize; 2],
    /// `None` once a match has failed.
    progress: Cell<Option<Progress>>,
    running: Cell<bool>,
}

impl Scanner {
    fn step(&self, anchor: Anchor) -> PyResult<Option<Ref<Match>>> {
        if self.running.get() {
            return Err(value_error!("regular expression scanner already executing"));
        }
        let Some(progress) = self.progress.get() else { return Ok(None) };
        let mut scan = Scan::resume(&self.pattern, &self.string, self.subject.clone(), self.bounds, progress)?;
        self.running.set(true);
        let found = scan.next_match(anchor);
        self.running.set(false);
        found.inspect(|found| self.progress.set(found.as_ref().map(|_| scan.progress)))
    }
}

#[py_methods]
impl Scanner {
    /// The match that starts where the last one ended, or None.
    fn r#match(&self) -> PyResult<Option<Ref<Match>>> {
        self.step(Anchor::Start)
    }

    /// The next match, or None.
    fn search(&self) -> PyResult<Option<Ref<Match>>> {
        self.step(Anchor::None)
    }

    #[py(getter)]
    fn pattern(&self) -> &Ref<Pattern> {
        &self.pattern
    }
}

/// The matches of a pattern, which finditer returns.
#[py_class("callable_iterator")]
pub struct Matches(pub Field<Option<Ref<Scanner>>>);

#[py_methods]
impl Matches {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let found = self.0.get().map(|scanner| scanner.search()).transpose()?.flatten();
        Ok(found.map(Obj::from).or_else(|| self.0.take().and(None)))
    }
}
