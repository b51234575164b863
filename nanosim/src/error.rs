//! Why a call failed, and where.

use std::fmt;
use std::sync::Arc;

use crate::{Execution, Host};

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// The node's exception classes, and the few that only a simulator has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ErrorKind { $($(#[$doc])* $kind,)* }

        impl ErrorKind {
            /// The name of the Python exception class.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$kind),)* _ => None }
            }
        }
    };
}

kinds! {
    Fail = "NCFail",
    AlreadyInitialized = "NCAlreadyInitializedContractError",
    ArgTooLong = "NCSerializationArgTooLong",
    BlueprintDoesNotExist = "BlueprintDoesNotExist",
    BlueprintSyntax = "BlueprintSyntaxError",
    ContractDoesNotExist = "NanoContractDoesNotExist",
    ForbiddenAction = "NCForbiddenAction",
    ForbiddenReentrancy = "NCForbiddenReentrancy",
    InsufficientFunds = "NCInsufficientFunds",
    InvalidAction = "NCInvalidAction",
    InvalidContext = "NCInvalidContext",
    InvalidContractId = "NCInvalidContractId",
    InvalidFee = "NCInvalidFee",
    InvalidFeePaymentToken = "NCInvalidFeePaymentToken",
    InvalidInitializeCall = "NCInvalidInitializeMethodCall",
    InvalidMethodCall = "NCInvalidMethodCall",
    InvalidScript = "OCBInvalidScript",
    InvalidSyscall = "NCInvalidSyscall",
    MethodNotFound = "NCMethodNotFound",
    OutOfFuel = "NCOutOfFuel",
    Recursion = "NCRecursionError",
    Serialization = "NCSerializationError",
    TokenAlreadyExists = "NCTokenAlreadyExists",
    TooManyCalls = "NCNumberOfCallsExceeded",
    Uninitialized = "NCUninitializedContractError",
    ViewMethod = "NCViewMethodError",
    /// A value of the wrong type. Like the next five, it becomes [`Self::Fail`] on leaving a blueprint.
    Type = "TypeError",
    Value = "ValueError",
    Key = "KeyError",
    Index = "IndexError",
    Attribute = "AttributeError",
    /// The runtime was used at the wrong moment, such as a restore in the middle of a call.
    Misuse = "RuntimeError",
    /// A snapshot cannot be read, written or restored.
    Snapshot = "SnapshotError",
    /// The user stopped the call. No contract failed.
    Interrupted = "KeyboardInterrupt",
}

impl ErrorKind {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind: self,
            message: message.into(),
            classes: Vec::new(),
            cause: None,
            location: None,
            stack: Vec::new(),
            execution: None,
            host: None,
        }))
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.error(message))
    }
}

/// One call that was running when a failure happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackFrame {
    /// Such as `alice -> Vault#1.withdraw(5)`.
    pub call: String,
    /// The blueprint's file and line, when the failure came from its code.
    pub location: Option<String>,
}

#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    classes: Vec<String>,
    cause: Option<(ErrorKind, String)>,
    location: Option<String>,
    stack: Vec<StackFrame>,
    execution: Option<Arc<Execution>>,
    host: Option<Host>,
}

impl Error {
    /// A failure of a blueprint's own, such as `Error::custom("TooLate", "the auction is over")`.
    pub fn custom(name: &str, message: impl Into<String>) -> Self {
        Self::raised(vec![name.into(), ErrorKind::Fail.name().into()], message)
    }

    /// An exception, given the names of its class and then of its ancestors.
    pub fn raised(classes: Vec<String>, message: impl Into<String>) -> Self {
        let kind = classes.iter().find_map(|name| ErrorKind::from_name(name)).unwrap_or(ErrorKind::Fail);
        let mut error = kind.error(message);
        error.0.classes = classes;
        error
    }

    pub fn at(mut self, location: Option<String>) -> Self {
        self.0.location = location;
        self
    }

    /// Carries the host language's own exception through the runner.
    pub fn with_host(mut self, host: Host) -> Self {
        self.0.host = Some(host);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The exception's class name: the blueprint's own, or else that of its kind.
    pub fn name(&self) -> &str {
        self.0.classes.first().map_or(self.0.kind.name(), String::as_str)
    }

    /// Whether `except name:` would catch this.
    pub fn is(&self, name: &str) -> bool {
        let contract_failed =
            !self.is_builtin() && !matches!(self.kind(), ErrorKind::Snapshot | ErrorKind::Interrupted);
        self.0.kind.name() == name
            || self.0.classes.iter().any(|class| class == name)
            || (contract_failed && name == ErrorKind::Fail.name())
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The Python exception behind a wrong value, in the node's terse words, on which existing tests rely.
    pub fn cause(&self) -> Option<(ErrorKind, &str)> {
        self.0.cause.as_ref().map(|(kind, words)| (*kind, words.as_str()))
    }

    pub(crate) fn worded(mut self, words: impl Into<String>) -> Self {
        self.0.cause = Some((self.kind(), words.into()));
        self
    }

    /// The calls that were running, outermost first.
    pub fn stack(&self) -> &[StackFrame] {
        &self.0.stack
    }

    /// What the failed transaction logged, if it got as far as running.
    pub fn execution(&self) -> Option<&Arc<Execution>> {
        self.0.execution.as_ref()
    }

    pub fn host(&self) -> Option<&Host> {
        self.0.host.as_ref()
    }

    /// The stack as indented lines.
    pub fn stack_text(&self) -> String {
        let line = |frame: &StackFrame| match &frame.location {
            Some(location) => format!("  {} at {location}", frame.call),
            None => format!("  {}", frame.call),
        };
        self.stack().iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn is_builtin(&self) -> bool {
        use ErrorKind::*;
        matches!(self.kind(), Type | Value | Key | Index | Attribute | Misuse)
    }

    /// What the node makes of any exception outside the `NCFail` family.
    pub(crate) fn into_contract_failure(mut self) -> Self {
        if self.is_builtin() {
            self.0.kind = ErrorKind::Fail;
        }
        self
    }

    pub(crate) fn prefixed(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub(crate) fn within(mut self, call: String) -> Self {
        let location = self.0.location.take();
        self.0.stack.insert(0, StackFrame { call, location });
        self
    }

    pub(crate) fn caused_by(mut self, inner: Error) -> Self {
        self.0.stack = inner.0.stack;
        self
    }

    pub(crate) fn during(mut self, execution: Arc<Execution>) -> Self {
        self.0.execution = Some(execution);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.message())?;
        if self.stack().is_empty() { Ok(()) } else { write!(f, "\n{}", self.stack_text()) }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
