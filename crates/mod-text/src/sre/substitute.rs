//! `Pattern.sub`, and the templates of replacements.
//!
//! Invariant: a match object is made only for a replacement that is a function.

use std::ops::Range;

use krait_object::prelude::*;
use krait_regex::Anchor;
use krait_text::search;

use super::matched::no_such_group;
use super::pattern::Pattern;
use super::scan::Scan;
use super::subject::Subject;

#[py_class("_sre.SRE_Template", no_methods)]
pub struct Template {
    /// One more than there are groups, which stand between them.
    literals: Vec<Obj>,
    groups: Vec<usize>,
}

impl Template {
    /// From literals with group numbers between them.
    pub fn new(items: &[Obj]) -> PyResult<Ref<Self>> {
        let invalid = || type_error!("invalid template");
        let number = |group: &Obj| {
            let group = group.int_view().ok_or_else(|| type_error!("an integer is required"))?;
            group.to_i64().and_then(|number| usize::try_from(number).ok()).ok_or_else(invalid)
        };
        if items.len().is_multiple_of(2) {
            return Err(invalid());
        }
        let groups = items.iter().skip(1).step_by(2).map(number).collect::<PyResult<_>>()?;
        Ok(Ref::new(Self { literals: items.iter().step_by(2).cloned().collect(), groups }))
    }

    /// Has `re` parse a replacement, which it does once for each.
    pub fn compile(pattern: &Ref<Pattern>, replacement: &Obj) -> PyResult<Ref<Self>> {
        // The cache there needs a key that can be hashed.
        let replacement =
            Subject::of(replacement).map_or_else(|_| replacement.clone(), |text| text.slice(0..usize::MAX));
        let template =
            interpreter().import_from("re", name!("_compile_template"))?.call2(pattern.as_obj(), &replacement)?;
        template.downcast().map_err(|other| {
            error!(RuntimeError, "the result of compiling a replacement string is {}", other.class().name())
        })
    }

    /// The one literal of a template that refers to no group.
    pub fn as_literal(&self) -> Option<&Obj> {
        self.literals.first().filter(|_| self.groups.is_empty())
    }

    /// Appends the template, given the number of groups and the span of each.
    #[inline]
    pub fn expand(
        &self,
        out: &mut TextBuf,
        subject: &Subject,
        group_count: usize,
        span_of: impl Fn(usize) -> Option<Range<usize>>,
    ) -> PyResult<()> {
        let text = subject.text();
        for (index, literal) in self.literals.iter().enumerate() {
            // Empty literals may be of either kind.
            if literal.length()? > 0 {
                subject.append(out, literal, 2 * index)?;
            }
            match self.groups.get(index) {
                Some(&number) if number > group_count => return Err(no_such_group()),
                Some(&number) if let Some(span) = span_of(number) => {
                    out.try_push_text(text.slice(span.start.min(text.len())..span.end.min(text.len())))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

enum Replacement {
    Literal(Obj),
    Template(Ref<Template>),
    Function(Obj),
}

impl Replacement {
    fn new(pattern: &Ref<Pattern>, given: &Obj) -> PyResult<Self> {
        if given.is_callable() {
            return Ok(Self::Function(given.clone()));
        }
        if Subject::of(given).is_ok_and(|text| search::find_char(text.text(), b'\\'.into()).is_none()) {
            return Ok(Self::Literal(given.clone()));
        }
        let template = Template::compile(pattern, given)?;
        Ok(template.as_literal().cloned().map_or(Self::Template(template), Self::Literal))
    }
}

/// The string with at most `limit` matches replaced, or all if that is 0; and how many there were.
pub fn substitute(pattern: &Ref<Pattern>, replacement: &Obj, string: &Obj, limit: isize) -> PyResult<(Obj, isize)> {
    let replacement = Replacement::new(pattern, replacement)?;
    let mut scan = Scan::new(pattern, string, 0, isize::MAX)?;
    let (mut out, mut copied, mut count, mut pieces) = (TextBuf::new(), 0, 0, 0);
    while (limit == 0 || count < limit)
        && let Some(span) = scan.next(Anchor::None)?
    {
        let subject = &scan.subject;
        if count == 0 {
            out.try_reserve(subject.text().len() + 16)?;
        }
        out.try_push_text(subject.text().slice(copied..span.start))?;
        pieces += usize::from(copied < span.start);
        (copied, count) = (span.end, count + 1);
        match &replacement {
            Replacement::Literal(literal) => subject.append(&mut out, literal, pieces)?,
            Replacement::Template(template) => {
                let span_of = |number| if number == 0 { Some(span.clone()) } else { scan.group(number) };
                template.expand(&mut out, subject, pattern.groups, span_of)?;
            }
            Replacement::Function(function) => match function.call1(scan.to_match(span).as_obj())? {
                piece if piece.is_none() => continue,
                piece => subject.append(&mut out, &piece, pieces)?,
            },
        }
        pieces += 1;
    }
    if count == 0 {
        return Ok((scan.subject.slice(0..usize::MAX), 0));
    }
    out.try_push_text(scan.subject.text().slice(copied..))?;
    Ok((scan.subject.make(&out), count))
}
