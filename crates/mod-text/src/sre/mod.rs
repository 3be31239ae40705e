//! `_sre`: compiled regular expressions and their matches, for `re`.

mod matched;
mod pattern;
mod scan;
mod subject;
mod substitute;

use krait_object::prelude::*;
use krait_text::unicode::Case;
use pattern::Pattern;
use substitute::Template;

pub const MODULE: ModuleDef = ModuleDef { name: "_sre", doc: "The matching engine behind re.", init };

const CODE_SIZE: usize = size_of::<u32>();

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Functions>()?;
    module.set("MAGIC", krait_regex::MAGIC)?;
    module.set("CODESIZE", CODE_SIZE)?;
    module.set("MAXREPEAT", krait_regex::MAX_REPEAT)?;
    module.set("MAXGROUPS", krait_regex::MAX_GROUPS)
}

#[py_functions]
impl Functions {
    /// Makes a pattern from the code that re's compiler emits.
    fn compile(
        #[arg(named)] pattern: &Obj,
        flags: i32,
        code: &List,
        groups: isize,
        groupindex: Ref<Dict>,
        indexgroup: Ref<Tuple>,
    ) -> PyResult<Ref<Pattern>> {
        let word = |word: Obj| {
            let word = word.int_view().ok_or_else(|| type_error!("an integer is required"))?.clamped();
            u32::try_from(word).map_err(|_| error!(OverflowError, "regular expression code size limit exceeded"))
        };
        Pattern::new(
            pattern,
            flags,
            code.iter().map(word).collect::<PyResult<_>>()?,
            groups as usize,
            groupindex,
            indexgroup,
        )
    }

    /// Makes a replacement template from a list of literals with group numbers between them.
    fn template(_pattern: &Obj, template: &List) -> PyResult<Ref<Template>> {
        Template::new(&template.to_vec()?)
    }

    /// The size in bytes of a word of code.
    fn getcodesize() -> usize {
        CODE_SIZE
    }

    fn ascii_iscased(character: i32) -> bool {
        u8::try_from(character).is_ok_and(|byte| byte.is_ascii_alphabetic())
    }

    fn unicode_iscased(character: i32) -> bool {
        let c = character.cast_unsigned();
        Case::Lower.map(c) != c || Case::Upper.map(c) != c
    }

    fn ascii_tolower(character: i32) -> i32 {
        u8::try_from(character).map_or(character, |byte| byte.to_ascii_lowercase().into())
    }

    fn unicode_tolower(character: i32) -> u32 {
        Case::Lower.map(character.cast_unsigned())
    }
}
