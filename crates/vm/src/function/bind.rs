//! Binds the arguments of a call to a Python function's parameters, in a new frame.

use krait_bytecode::flags;
use krait_object::prelude::*;
use krait_object::value::Word;

use super::Function;
use crate::Code;
use crate::frame::{Frame, stack};
use crate::register::Body;

/// The locals of a frame that is being filled: each is unbound or owned.
struct Parameters<'a>(&'a mut [Word]);

impl Parameters<'_> {
    #[inline(always)]
    fn is_bound(&self, index: usize) -> bool {
        self.0[index] != Word::EMPTY
    }

    #[inline(always)]
    fn bind(&mut self, index: usize, value: Obj) {
        self.0[index] = value.into_word();
    }
}

impl Function {
    /// Pushes a frame for a call with `first`, if any, before `args`. The caller enters it next.
    #[inline(always)]
    pub(crate) fn push_frame(this: &Ref<Self>, first: Option<&Obj>, args: Args<'_>) -> PyResult<*mut Frame> {
        let body = this.body()?;
        let (skipped, values) = (usize::from(first.is_some()), args.all());
        let is_plain = args.names().is_none() && values.len() + skipped == body.plain_parameters;
        if is_plain && stack::has_room(thread(), body.frame_size) {
            // SAFETY: there is room, and each parameter is written at once.
            unsafe {
                let frame = stack::claim(thread(), this.clone(), body, body.plain_parameters);
                first.into_iter().for_each(|first| (*frame).register(0).write(first.word().retain()));
                for (index, value) in values.iter().enumerate() {
                    (*frame).register(skipped + index).write_volatile(value.word().retain());
                }
                return Ok(frame);
            }
        }
        Self::push_and_bind(this, body, first, args)
    }

    #[inline(never)]
    fn push_and_bind(this: &Ref<Self>, body: &Body, first: Option<&Obj>, args: Args<'_>) -> PyResult<*mut Frame> {
        let frame = stack::push(this.clone(), body)?;
        // SAFETY: the frame is new, and no one else sees its locals, which `push` left unbound.
        let mut locals = Parameters(unsafe { std::slice::from_raw_parts_mut((*frame).register(0), body.locals) });
        // SAFETY: as above.
        let code = unsafe { (*frame).code() };
        match this.bind(code, &mut locals, first, args) {
            Ok(()) => Ok(frame),
            Err(error) => {
                // SAFETY: the frame is on top of the stack, and was never entered.
                unsafe { stack::discard(frame) };
                Err(error)
            }
        }
    }

    #[inline(always)]
    fn bind(&self, code: &Code, locals: &mut Parameters<'_>, first: Option<&Obj>, args: Args<'_>) -> PyResult<()> {
        let (positional, values, skipped) = (code.argcount as usize, args.values(), usize::from(first.is_some()));
        let (named, given) = (positional + code.kwonlyargcount as usize, values.len() + skipped);
        let value = |index: usize| first.filter(|_| index == 0).unwrap_or_else(|| &values[index - skipped]).clone();
        (0..given.min(positional)).for_each(|index| locals.bind(index, value(index)));
        let takes_rest = code.has(flags::VARARGS);
        if takes_rest {
            locals.bind(
                named,
                Tuple::from_fn(given.saturating_sub(positional), |index| value(positional + index)).into(),
            );
        }
        let others = code.has(flags::VARKEYWORDS).then(Dict::new);
        others.iter().for_each(|others| locals.bind(named + usize::from(takes_rest), others.to_obj()));
        if let Some(keywords) = args.names() {
            let start = code.posonlyargcount as usize;
            let names = &code.local_names()[start..named];
            for (keyword, value) in keywords.iter().zip(&args.all()[values.len()..]) {
                let found = names
                    .iter()
                    .position(|name| name.is(keyword))
                    .map_or_else(|| find_equal(names, keyword), |at| Ok(Some(at)))?;
                match (found, &others) {
                    (Some(index), _) if locals.is_bound(start + index) => {
                        return Err(type_error!(
                            "{}() got multiple values for argument '{}'",
                            self.qualname(),
                            keyword.str()?
                        ));
                    }
                    (Some(index), _) => locals.bind(start + index, value.clone()),
                    (None, Some(others)) => others.set(keyword.clone(), value.clone())?,
                    (None, None) => return Err(self.unexpected_keyword(code, keyword, keywords)?),
                }
            }
        }
        if given > positional && !takes_rest {
            return Err(self.too_many(
                code,
                given,
                (positional..named).filter(|&index| locals.is_bound(index)).count(),
            ));
        }
        if given < positional {
            // SAFETY: only cloning happens during the borrow.
            let defaults: &[Obj] = unsafe { self.defaults.peek() }.as_ref().map_or(&[], |defaults| defaults);
            for (index, default) in (given..positional).rev().zip(defaults.iter().rev()) {
                if !locals.is_bound(index) {
                    locals.bind(index, default.clone());
                }
            }
            self.check_bound(code, locals, given..positional, "positional")?;
        }
        for index in positional..named {
            if !locals.is_bound(index)
                && let Some(defaults) = self.keyword_defaults.get()
                && let Some(default) = defaults.get(&code.local_names()[index])?
            {
                locals.bind(index, default);
            }
        }
        self.check_bound(code, locals, positional..named, "keyword-only")
    }

    #[inline(always)]
    fn check_bound(
        &self,
        code: &Code,
        locals: &Parameters<'_>,
        range: std::ops::Range<usize>,
        kind: &str,
    ) -> PyResult<()> {
        #[cold]
        fn missing(function: &Function, mut names: Vec<String>, kind: &str) -> Exc {
            let (count, last) = (names.len(), names.pop().unwrap_or_default());
            let list = match count {
                1 => last,
                2 => format!("{} and {last}", names[0]),
                _ => format!("{}, and {last}", names.join(", ")),
            };
            type_error!("{}() missing {count} required {kind} argument{}: {list}", function.qualname(), plural(count))
        }
        if range.clone().all(|index| locals.is_bound(index)) {
            return Ok(());
        }
        let names = range.filter(|&index| !locals.is_bound(index)).map(|index| format!("'{}'", code.local_name(index)));
        Err(missing(self, names.collect(), kind))
    }

    #[cold]
    fn too_many(&self, code: &Code, given: usize, keyword_only: usize) -> Exc {
        let (most, defaults) = (code.argcount as usize, self.defaults.get().map_or(0, |defaults| defaults.len()));
        let takes = match defaults {
            0 => format!("{most} positional argument{}", plural(most)),
            _ => format!("from {} to {most} positional arguments", most as isize - defaults as isize),
        };
        let detail = match keyword_only {
            0 => String::new(),
            count => {
                format!(" positional argument{} (and {count} keyword-only argument{})", plural(given), plural(count))
            }
        };
        let verb = if given == 1 && keyword_only == 0 { "was" } else { "were" };
        type_error!("{}() takes {takes} but {given}{detail} {verb} given", self.qualname())
    }

    #[cold]
    fn unexpected_keyword(&self, code: &Code, keyword: &Obj, keywords: &[Obj]) -> PyResult<Exc> {
        let (function, names) =
            (self.qualname(), &code.local_names()[..(code.argcount + code.kwonlyargcount) as usize]);
        let (positional_only, named) = names.split_at(code.posonlyargcount as usize);
        let mut misplaced = Vec::new();
        for name in positional_only {
            misplaced.extend(find_equal(keywords, name)?.and(name.cast::<Str>()).map(ToString::to_string));
        }
        if !misplaced.is_empty() {
            return Ok(type_error!(
                "{function}() got some positional-only arguments passed as keyword arguments: '{}'",
                misplaced.join(", ")
            ));
        }
        let suggest = || {
            interpreter()
                .import_from("_suggestions", name!("_generate_suggestions"))?
                .call2(List::from_slice(named)?.as_obj(), keyword)
        };
        let advice = suggest().ok().and_then(|name| Some(format!(". Did you mean '{}'?", name.cast::<Str>()?)));
        Ok(type_error!(
            "{function}() got an unexpected keyword argument '{}'{}",
            keyword.str()?,
            advice.unwrap_or_default()
        ))
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Finds a keyword by value. Parameter names are interned, so an interned keyword has had its chance.
fn find_equal(names: &[Obj], keyword: &Obj) -> PyResult<Option<usize>> {
    let interned = |name: &Obj| name.exact::<Str>().is_some_and(|name| name.is_interned());
    for (index, name) in names.iter().enumerate() {
        if name.is(keyword) || (!(interned(keyword) && interned(name)) && keyword.equals(name)?) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
