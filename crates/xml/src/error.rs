//! The kinds of fault in a document, with Expat's numbers, names and messages.

macro_rules! codes {
    ($($code:ident $name:literal $message:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Code { $($code),* }

        impl Code {
            /// The name and the message of each code, from number 1 on.
            pub const ALL: &[(&str, &str)] = &[$(($name, $message)),*];
        }
    };
}

codes! {
    NoMemory "NO_MEMORY" "out of memory",
    Syntax "SYNTAX" "syntax error",
    NoElements "NO_ELEMENTS" "no element found",
    InvalidToken "INVALID_TOKEN" "not well-formed (invalid token)",
    UnclosedToken "UNCLOSED_TOKEN" "unclosed token",
    PartialChar "PARTIAL_CHAR" "partial character",
    TagMismatch "TAG_MISMATCH" "mismatched tag",
    DuplicateAttribute "DUPLICATE_ATTRIBUTE" "duplicate attribute",
    JunkAfterDocElement "JUNK_AFTER_DOC_ELEMENT" "junk after document element",
    ParamEntityRef "PARAM_ENTITY_REF" "illegal parameter entity reference",
    UndefinedEntity "UNDEFINED_ENTITY" "undefined entity",
    RecursiveEntityRef "RECURSIVE_ENTITY_REF" "recursive entity reference",
    AsyncEntity "ASYNC_ENTITY" "asynchronous entity",
    BadCharRef "BAD_CHAR_REF" "reference to invalid character number",
    BinaryEntityRef "BINARY_ENTITY_REF" "reference to binary entity",
    AttributeExternalEntityRef "ATTRIBUTE_EXTERNAL_ENTITY_REF" "reference to external entity in attribute",
    MisplacedXmlPi "MISPLACED_XML_PI" "XML or text declaration not at start of entity",
    UnknownEncoding "UNKNOWN_ENCODING" "unknown encoding",
    IncorrectEncoding "INCORRECT_ENCODING" "encoding specified in XML declaration is incorrect",
    UnclosedCdataSection "UNCLOSED_CDATA_SECTION" "unclosed CDATA section",
    ExternalEntityHandling "EXTERNAL_ENTITY_HANDLING" "error in processing external entity reference",
    NotStandalone "NOT_STANDALONE" "document is not standalone",
    UnexpectedState "UNEXPECTED_STATE" "unexpected parser state - please send a bug report",
    EntityDeclaredInPe "ENTITY_DECLARED_IN_PE" "entity declared in parameter entity",
    FeatureRequiresXmlDtd "FEATURE_REQUIRES_XML_DTD" "requested feature requires XML_DTD support in Expat",
    CantChangeFeatureOnceParsing "CANT_CHANGE_FEATURE_ONCE_PARSING" "cannot change setting once parsing has begun",
    UnboundPrefix "UNBOUND_PREFIX" "unbound prefix",
    UndeclaringPrefix "UNDECLARING_PREFIX" "must not undeclare prefix",
    IncompletePe "INCOMPLETE_PE" "incomplete markup in parameter entity",
    XmlDecl "XML_DECL" "XML declaration not well-formed",
    TextDecl "TEXT_DECL" "text declaration not well-formed",
    Publicid "PUBLICID" "illegal character(s) in public id",
    Suspended "SUSPENDED" "parser suspended",
    NotSuspended "NOT_SUSPENDED" "parser not suspended",
    Aborted "ABORTED" "parsing aborted",
    Finished "FINISHED" "parsing finished",
    SuspendPe "SUSPEND_PE" "cannot suspend in external parameter entity",
    ReservedPrefixXml "RESERVED_PREFIX_XML" "reserved prefix (xml) must not be undeclared or bound to another namespace name",
    ReservedPrefixXmlns "RESERVED_PREFIX_XMLNS" "reserved prefix (xmlns) must not be declared or undeclared",
    ReservedNamespaceUri "RESERVED_NAMESPACE_URI" "prefix must not be bound to one of the reserved namespace names",
    InvalidArgument "INVALID_ARGUMENT" "invalid argument",
    NoBuffer "NO_BUFFER" "a successful prior call to function XML_GetBuffer is required",
    AmplificationLimitBreach "AMPLIFICATION_LIMIT_BREACH" "limit on input amplification factor (from DTD and entities) breached",
    NotStarted "NOT_STARTED" "parser not started",
}

impl Code {
    pub fn number(self) -> usize {
        self as usize + 1
    }

    pub fn message(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// Why a step did not finish.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Stop {
    /// The text ends inside a token.
    Partial,
    /// A fault at an offset in the text that is being read.
    At(Code, usize),
    /// A fault in the current token as a whole.
    Fault(Code),
}

pub(crate) type Result<T> = std::result::Result<T, Stop>;

pub(crate) fn invalid<T>(at: usize) -> Result<T> {
    Err(Stop::At(Code::InvalidToken, at))
}

pub(crate) fn fault<T>(code: Code) -> Result<T> {
    Err(Stop::Fault(code))
}
