//! The options and `PYTHON*` variables, which mean what they do for CPython.

mod settings;

use std::ffi::OsString;

use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;
use settings::Settings;

pub const USAGE: &str = "usage: krait [option] ... [-c cmd | -m mod | file | -] [arg] ...";

const OPTIONS: &str = include_str!("options.txt");
const VARIABLES: &str = include_str!("variables.txt");
const EXTENDED_OPTIONS: &str = include_str!("extended.txt");

#[derive(Default, PartialEq)]
pub enum Program {
    #[default]
    Input,
    Command(OsString),
    Module(OsString),
    File(OsString),
}

#[derive(Default)]
pub struct Config {
    pub program: Program,
    /// `sys.argv` and `sys.orig_argv`.
    pub arguments: Vec<OsString>,
    pub original_arguments: Vec<OsString>,
    pub warning_options: Vec<String>,
    pub extended_options: Vec<String>,
    pub hash_checking: Option<String>,
    /// Whether to write the explorer's page, and where.
    pub explores: bool,
    pub explore_output: Option<OsString>,
    pub settings: Settings,
    pub jit: krait_jit::Options,
    /// The letters of the options that take no value, with repeats.
    letters: String,
}

pub enum Parsed {
    Run(Box<Config>),
    Print(String),
    /// A setting has a value that it cannot have.
    Refuse(String),
}

/// What is wrong with a command line, in CPython's words.
pub fn describe(error: &lexopt::Error) -> String {
    match error {
        lexopt::Error::UnexpectedOption(option) => format!("Unknown option: {option}"),
        lexopt::Error::MissingValue { option: Some(option) } => format!("Argument expected for the {option} option"),
        other => other.to_string(),
    }
}

impl Config {
    pub fn parse(arguments: Vec<OsString>) -> Result<Parsed, lexopt::Error> {
        let mut parser = lexopt::Parser::from_iter(arguments.clone());
        parser.set_short_equals(false);
        let (mut config, mut first) = (Self { original_arguments: arguments, ..Self::default() }, OsString::new());
        while first.is_empty()
            && let Some(argument) = parser.next()?
        {
            match argument {
                Short('c') => (config.program, first) = (Program::Command(parser.value()?), "-c".into()),
                Short('m') => (config.program, first) = (Program::Module(parser.value()?), "-m".into()),
                Value(path) if path == "-" => first = path,
                Value(path) => (config.program, first) = (Program::File(path.clone()), path),
                Short('W') => config.warning_options.push(parser.value()?.string()?),
                Short('X') => config.extended_options.push(parser.value()?.string()?),
                Short('h' | '?') | Long("help") => return Ok(Parsed::Print(format!("{USAGE}\n{OPTIONS}"))),
                Long("help-env") => return Ok(Parsed::Print(VARIABLES.into())),
                Long("help-xoptions") => return Ok(Parsed::Print(EXTENDED_OPTIONS.into())),
                Long("help-all") => return Ok(Parsed::Print([USAGE, OPTIONS, VARIABLES, EXTENDED_OPTIONS].join("\n"))),
                Long("check-hash-based-pycs") => match parser.value()?.string()? {
                    mode if ["always", "default", "never"].contains(&&*mode) => config.hash_checking = Some(mode),
                    _ => return Err("--check-hash-based-pycs must be one of 'default', 'always', or 'never'".into()),
                },
                Long("explore") => config.explores = true,
                Long("explore-output") => (config.explores, config.explore_output) = (true, Some(parser.value()?)),
                Long("version") => config.letters.push('V'),
                Short(letter) if "bBdEiIOPqRsStuvVx".contains(letter) => config.letters.push(letter),
                _ => return Err(argument.unexpected()),
            }
        }
        if config.explores && !matches!(config.program, Program::File(_)) {
            return Err("--explore needs a script file".into());
        }
        config.arguments = [first].into_iter().chain(parser.raw_args()?).collect();
        config.jit = config
            .extended("jit", "KRAIT_JIT")
            .map(|words| krait_jit::Options::parse(&words))
            .transpose()?
            .unwrap_or_default();
        let version = krait_mod_sys::sys::version();
        Ok(match config.count('V') {
            0 => Settings::read(&config)
                .map_or_else(Parsed::Refuse, |settings| Parsed::Run(Self { settings, ..config }.into())),
            1 => Parsed::Print(format!("Python {}\n", version.split(' ').next().unwrap_or_default())),
            _ => Parsed::Print(format!("Python {version}\n")),
        })
    }

    /// How often an option was given; `-I` implies three others.
    pub fn count(&self, letter: char) -> usize {
        self.letters.matches(letter).count().max(usize::from("EPs".contains(letter) && self.letters.contains('I')))
    }

    /// A variable that is set, not empty and not ignored.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty() && self.count('E') == 0)
    }

    /// The level of a setting that has both an option and a variable.
    pub fn level(&self, letter: char, variable: &str) -> usize {
        self.count(letter).max(self.variable(variable).map_or(0, |value| value.to_string_lossy().parse().unwrap_or(1)))
    }

    /// The value of `-X name=path` or of its variable; an option with no value cancels the variable.
    pub fn extended_path(&self, name: &str, variable: &str) -> Option<String> {
        let is_bare = self.extended_options.iter().any(|option| option == name);
        self.extended(name, variable).filter(|path| !is_bare && !path.is_empty())
    }

    /// The value of `-X name=value` or of its variable; a bare `-X name` gives "1".
    pub fn extended(&self, name: &str, variable: &str) -> Option<String> {
        let mut options =
            self.extended_options.iter().rev().map(|option| option.split_once('=').unwrap_or((option, "1")));
        let given = options.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned());
        given.or_else(|| Some(self.variable(variable)?.to_string_lossy().into_owned()))
    }
}
