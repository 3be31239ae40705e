//! What the compiler reports.
//!
//! Invariant: positions are the values of the attributes of Python's `SyntaxError`. So lines and columns count from
//! one, and columns count characters in errors from the parser but UTF-8 bytes in those from later stages.

use krait_bytecode::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Indentation,
    Tab,
    /// The source ends too early; only with [`Options::allow_incomplete_input`](crate::Options).
    Incomplete,
    /// The source nests too deeply to compile.
    TooDeep,
    /// The source is too large to compile.
    TooComplex,
    /// The tree is one that no source parses to.
    InvalidTree,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    pub message: String,
    pub line: i32,
    pub column: i32,
    pub end_line: i32,
    pub end_column: i32,
    /// The text to quote, where that is not simply the line.
    pub text: Option<String>,
}

impl SyntaxError {
    #[cold]
    pub(crate) fn at(location: Location, message: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            kind: ErrorKind::Syntax,
            message: message.into(),
            line: location.line,
            column: location.column.saturating_add(1),
            end_line: location.end_line,
            end_column: location.end_column.saturating_add(1),
            text: None,
        })
    }

    #[cold]
    pub(crate) fn unplaced(kind: ErrorKind, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { kind, ..*Self::at(Location::NONE, message) })
    }
}

impl std::fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} (line {}, column {})", self.message, self.line, self.column)
    }
}

impl std::error::Error for SyntaxError {}

/// A `SyntaxWarning`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub message: String,
    /// What to raise instead if the warning filters turn it into an error; also gives the line.
    pub error: SyntaxError,
}

impl Warning {
    pub(crate) fn at(location: Location, message: String) -> Self {
        Self { error: *SyntaxError::at(location, message.clone()), message }
    }
}

/// Returns a syntax error at a location, with a formatted message.
macro_rules! bail {
    ($location:expr, $($message:tt)*) => {
        return Err($crate::SyntaxError::at($location, format!($($message)*)))
    };
}
pub(crate) use bail;
