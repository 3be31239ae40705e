//! `re.Match`.
//!
//! Invariant: there is one span for the whole match and one for each group, and both ends are -1 if it did not match.

use std::ops::Range;

use krait_object::prelude::*;
use smallvec::SmallVec;

use super::pattern::Pattern;
use super::subject::Subject;
use super::substitute::Template;

/// The result of a successful match.
#[py_class("re.Match")]
pub struct Match {
    pattern: Ref<Pattern>,
    string: Obj,
    bounds: [usize; 2],
    last_group: Option<usize>,
    spans: SmallVec<[(isize, isize); 4]>,
}

impl Match {
    #[inline]
    pub fn new(
        pattern: &Ref<Pattern>,
        string: &Obj,
        bounds: [usize; 2],
        spans: impl Iterator<Item = Option<Range<usize>>>,
        last_group: Option<usize>,
    ) -> Ref<Self> {
        let spans = spans.map(|span| span.map_or((-1, -1), |span| (span.start as isize, span.end as isize))).collect();
        Ref::new(Self { pattern: pattern.clone(), string: string.clone(), bounds, last_group, spans })
    }

    /// The number of the group that a number or a name stands for; 0 if there is neither.
    #[inline]
    fn number(&self, group: Option<&Obj>) -> PyResult<usize> {
        let number = match group {
            None => return Ok(0),
            Some(group) if let Some(number) = group.small_int() => number,
            Some(group) if group.has_index() => group.to_clamped()? as i64,
            Some(_) if self.pattern.group_numbers.is_empty() => -1,
            Some(name) => self.pattern.group_numbers.get(name)?.and_then(|number| number.small_int()).unwrap_or(-1),
        };
        usize::try_from(number).ok().filter(|&number| number < self.spans.len()).ok_or_else(no_such_group)
    }

    #[inline]
    fn range(&self, number: usize) -> Option<Range<usize>> {
        let (start, end) = self.spans[number];
        Some(start.try_into().ok()?..end as usize)
    }

    /// The text of a group, if it matched.
    #[inline]
    fn text(&self, number: usize) -> PyResult<Option<Obj>> {
        self.range(number).map(|range| Ok(Subject::of(&self.string)?.slice(range))).transpose()
    }
}

pub fn no_such_group() -> Exc {
    error!(IndexError, "no such group")
}

#[py_methods]
impl Match {
    fn __getitem__(&self, group: &Obj) -> PyResult<Option<Obj>> {
        self.text(self.number(Some(group))?)
    }

    /// The text of a group, by default the whole match; or a tuple for several groups.
    fn group(&self, groups: &[Obj]) -> PyResult<Option<Obj>> {
        if groups.len() <= 1 {
            return self.text(self.number(groups.first())?);
        }
        let texts = groups.iter().map(|group| Ok(self.__getitem__(group)?.into_obj())).collect::<PyResult<_>>()?;
        Ok(Some(Tuple::from_vec(texts).into()))
    }

    /// The text of every group, with the default for those that did not match.
    fn groups(&self, #[arg(named, none)] default: Option<&Obj>) -> PyResult<Ref<Tuple>> {
        let subject = Subject::of(&self.string)?;
        let text =
            |index: usize| self.range(index + 1).map_or_else(|| default.into_obj(), |range| subject.slice(range));
        Ok(Tuple::from_fn(self.spans.len() - 1, text))
    }

    /// The text of every named group by name, with the default for those that did not match.
    fn groupdict(&self, #[arg(named, none)] default: Option<&Obj>) -> PyResult<Ref<Dict>> {
        let groups = Dict::new();
        for (name, number) in self.pattern.group_numbers.entries() {
            groups.set(name, self.__getitem__(&number)?.unwrap_or_else(|| default.into_obj()))?;
        }
        Ok(groups)
    }

    /// Where a group starts, or -1 if it did not match.
    fn start(&self, group: Option<&Obj>) -> PyResult<isize> {
        Ok(self.span(group)?.0)
    }

    /// Where a group ends, or -1 if it did not match.
    fn end(&self, group: Option<&Obj>) -> PyResult<isize> {
        Ok(self.span(group)?.1)
    }

    /// The start and the end of a group.
    fn span(&self, group: Option<&Obj>) -> PyResult<(isize, isize)> {
        Ok(self.spans[self.number(group)?])
    }

    /// The template with its backslash references filled in, as sub would.
    fn expand(&self, #[arg(named)] template: &Obj) -> PyResult<Obj> {
        let template = Template::compile(&self.pattern, template)?;
        if let Some(literal) = template.as_literal() {
            return Ok(literal.clone());
        }
        let (subject, mut out) = (Subject::of(&self.string)?, TextBuf::new());
        template.expand(&mut out, &subject, self.pattern.groups, |number| self.range(number))?;
        Ok(subject.make(&out))
    }

    fn __repr__(&self) -> PyResult<TextBuf> {
        let mut out = TextBuf::from(&*format!("<re.Match object; span={:?}, match=", self.spans[0]));
        out.extend(self.text(0)?.into_obj().repr()?.text().iter().take(50).chain([b'>'.into()]));
        Ok(out)
    }

    fn __copy__(this: Obj) -> Obj {
        this
    }

    fn __deepcopy__(this: Obj, _memo: &Obj) -> Obj {
        this
    }

    /// A generic alias such as Match[str].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// The string that was searched.
    #[py(getter)]
    fn string(&self) -> &Obj {
        &self.string
    }

    /// The pattern that matched.
    #[py(getter)]
    fn re(&self) -> &Ref<Pattern> {
        &self.pattern
    }

    /// Where the search began.
    #[py(getter)]
    fn pos(&self) -> usize {
        self.bounds[0]
    }

    /// Where the search had to end.
    #[py(getter)]
    fn endpos(&self) -> usize {
        self.bounds[1]
    }

    /// The number of the group that closed last.
    #[py(getter)]
    fn lastindex(&self) -> Option<usize> {
        self.last_group
    }

    /// The name of the group that closed last.
    #[py(getter)]
    fn lastgroup(&self) -> Option<&Obj> {
        self.pattern.group_names.get(self.last_group?)
    }

    /// The span of the match and of every group.
    #[py(getter)]
    fn regs(&self) -> Ref<Tuple> {
        Tuple::from_fn(self.spans.len(), |number| self.spans[number].into_obj())
    }
}
