//! The builtin exception classes: for each, its base, the fields it adds, and its doc.
#![allow(non_upper_case_globals)]

use super::exception::{Exception as Layout, ExceptionClass};
use crate::class::{ClassDef, Payload, StaticType};

macro_rules! exception_classes {
    (@base BaseException) => { Layout::static_type };
    (@base $base:ident) => { || &$base.0 };
    ($($name:ident($base:ident) $fields:literal $doc:literal)*) => {
        $(
            #[doc = $doc]
            pub static $name: ExceptionClass = ExceptionClass(StaticType::new(ClassDef {
                base: Some(exception_classes!(@base $base)),
                fields: $fields,
                ..ClassDef::of::<Layout>(stringify!($name), $doc)
            }));
        )*

        /// All of them but `BaseException`, which is the class of [`Layout`].
        pub static ALL: &[&ExceptionClass] = &[$(&$name),*];
    };
}

exception_classes! {
    BaseExceptionGroup(BaseException) "-message -exceptions -repr" "Several exceptions raised together."
    GeneratorExit(BaseException) "" "Raised in a generator when it is closed."
    KeyboardInterrupt(BaseException) "" "The user pressed the interrupt key."
    SystemExit(BaseException) "code" "Asks the interpreter to exit."
    Exception(BaseException) "" "The base of all exceptions that do not end the program."
    ArithmeticError(Exception) "" "The base of errors in arithmetic."
    FloatingPointError(ArithmeticError) "" "A floating-point operation failed."
    OverflowError(ArithmeticError) "" "A result is too large to represent."
    ZeroDivisionError(ArithmeticError) "" "A divisor was zero."
    AssertionError(Exception) "" "An assert statement failed."
    AttributeError(Exception) "name obj" "An attribute is missing or cannot be set."
    BufferError(Exception) "" "A buffer cannot be used in that way."
    EOFError(Exception) "" "The input ended too early."
    ImportError(Exception) "msg name path name_from" "A module, or a name in it, cannot be imported."
    ModuleNotFoundError(ImportError) "" "No such module was found."
    LookupError(Exception) "" "The base of errors about keys and indices."
    IndexError(LookupError) "" "An index is out of range."
    KeyError(LookupError) "" "A key is not in the mapping."
    MemoryError(Exception) "" "There is not enough memory."
    NameError(Exception) "name" "A name is not defined."
    UnboundLocalError(NameError) "" "A local variable has no value."
    OSError(Exception) "errno strerror filename filename2 -written" "A call to the operating system failed."
    BlockingIOError(OSError) "" "The operation would have to wait."
    ChildProcessError(OSError) "" "An operation on a child process failed."
    ConnectionError(OSError) "" "The base of errors about connections."
    BrokenPipeError(ConnectionError) "" "The other end is closed."
    ConnectionAbortedError(ConnectionError) "" "The connection was aborted."
    ConnectionRefusedError(ConnectionError) "" "The connection was refused."
    ConnectionResetError(ConnectionError) "" "The connection was reset."
    FileExistsError(OSError) "" "The file already exists."
    FileNotFoundError(OSError) "" "The file does not exist."
    InterruptedError(OSError) "" "A signal interrupted the call."
    IsADirectoryError(OSError) "" "The path is a directory."
    NotADirectoryError(OSError) "" "The path is not a directory."
    PermissionError(OSError) "" "The operation is not permitted."
    ProcessLookupError(OSError) "" "The process does not exist."
    TimeoutError(OSError) "" "The time ran out."
    ReferenceError(Exception) "" "The object behind a weak proxy is gone."
    RuntimeError(Exception) "" "An error of no other kind."
    NotImplementedError(RuntimeError) "" "The operation is not implemented."
    PythonFinalizationError(RuntimeError) "" "The operation is refused while the interpreter shuts down."
    RecursionError(RuntimeError) "" "Calls are nested too deeply."
    StopAsyncIteration(Exception) "" "An asynchronous iterator has no more items."
    StopIteration(Exception) "value" "An iterator has no more items."
    SyntaxError(Exception) "msg filename lineno offset end_lineno end_offset text print_file_and_line _metadata" "The source is not valid Python."
    IndentationError(SyntaxError) "" "The indentation is wrong."
    TabError(IndentationError) "" "Tabs and spaces are mixed inconsistently."
    _IncompleteInputError(SyntaxError) "" "The source ends in the middle of a statement."
    SystemError(Exception) "" "The interpreter found a fault in itself."
    TypeError(Exception) "" "A value has the wrong type."
    ValueError(Exception) "" "A value has the right type but is not acceptable."
    UnicodeError(ValueError) "" "The base of errors in encoding and decoding."
    UnicodeDecodeError(UnicodeError) "encoding object start end reason" "Bytes cannot be decoded."
    UnicodeEncodeError(UnicodeError) "encoding object start end reason" "Text cannot be encoded."
    UnicodeTranslateError(UnicodeError) "encoding object start end reason" "Text cannot be translated."
    Warning(Exception) "" "The base of all warnings."
    BytesWarning(Warning) "" "A doubtful use of bytes."
    DeprecationWarning(Warning) "" "A feature is deprecated."
    EncodingWarning(Warning) "" "No encoding was given."
    FutureWarning(Warning) "" "Behaviour will change."
    ImportWarning(Warning) "" "A probable mistake in an import."
    PendingDeprecationWarning(Warning) "" "A feature will be deprecated."
    ResourceWarning(Warning) "" "A resource was not released."
    RuntimeWarning(Warning) "" "Doubtful behaviour at run time."
    SyntaxWarning(Warning) "" "Doubtful syntax."
    UnicodeWarning(Warning) "" "A doubtful use of Unicode."
    UserWarning(Warning) "" "A warning from user code."
}
