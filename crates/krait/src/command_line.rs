//! The options and `PYTHON*` variables, which mean what they do for CPython.

use std::ffi::OsString;

use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;

pub const USAGE: &str = "usage: krait [option] ... [-c cmd | -m mod | file | -] [arg] ...";

const HELP: &str = "
-b      warn when bytes meet str (-bb: raise an error)
-B      write no .pyc files; also PYTHONDONTWRITEBYTECODE
-c cmd  run a program given as a string
-E      ignore the PYTHON* variables
-h      print this help
-i      show the prompt after the program; also PYTHONINSPECT
-I      isolate from the user's environment: -E, -P and -s
-m mod  run a module
-O      drop assert statements (-OO: docstrings too); also PYTHONOPTIMIZE
-P      keep the program's folder off sys.path; also PYTHONSAFEPATH
-q      show no banner at the prompt
-s      keep the user's site folder off sys.path; also PYTHONNOUSERSITE
-S      do not import site
-u      do not buffer stdout and stderr; also PYTHONUNBUFFERED
-v      report each import; also PYTHONVERBOSE
-V      print the version of Python (-VV: and of krait)
-W arg  add a warnings filter; also PYTHONWARNINGS
-x      skip the first line of the file
-X opt  set an option: dev, utf8, int_max_str_digits=N, no_debug_ranges, pycache_prefix=PATH, warn_default_encoding
file    run a script, or a folder or archive with a __main__.py
-       read the program from standard input, as without a file

PYTHONPATH adds folders to sys.path. PYTHONHASHSEED fixes the hashes of strings.
PYTHONIOENCODING sets the encoding[:errors] of the standard streams. PYTHONSTARTUP runs before the prompt.";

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
    /// The letters of the options that take no value, with repeats.
    letters: String,
}

pub enum Parsed {
    Run(Config),
    Print(String),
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
                Short('h' | '?') | Long("help") => return Ok(Parsed::Print(format!("{USAGE}{HELP}"))),
                Long("version") => config.letters.push('V'),
                Short(letter) if "bBdEiIOPqRsSuvVx".contains(letter) => config.letters.push(letter),
                _ => return Err(argument.unexpected()),
            }
        }
        config.arguments = [first].into_iter().chain(parser.raw_args()?).collect();
        let version = krait_mod_sys::sys::version();
        Ok(match config.count('V') {
            0 => Parsed::Run(config),
            1 => Parsed::Print(format!("Python {}", version.split(' ').next().unwrap_or_default())),
            _ => Parsed::Print(format!("Python {version}")),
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

    /// The value of `-X name=value` or of its variable; a bare `-X name` gives "1".
    pub fn extended(&self, name: &str, variable: &str) -> Option<String> {
        let mut options =
            self.extended_options.iter().rev().map(|option| option.split_once('=').unwrap_or((option, "1")));
        let given = options.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned());
        given.or_else(|| Some(self.variable(variable)?.to_string_lossy().into_owned()))
    }
}
