//! The library's one error.

use std::{fmt, io};

use chainsim_engine::Refusal;
use chainsim_net::CommandError;

/// What went wrong, in words for the person who can mend it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    /// A failure to read or write a file, or a fault in it.
    pub(crate) fn file<E: fmt::Display>(path: &std::path::Path) -> impl Fn(E) -> Self {
        move |error| Self(format!("{}: {error}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As `Display`, since that is what `unwrap` and a test's `?` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self(refusal.message)
    }
}

impl From<CommandError> for Error {
    fn from(error: CommandError) -> Self {
        Self::new(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}
