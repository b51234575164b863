//! Black-box tests: through the command, the library and the wire.

mod examples;
mod judges;
mod strategies;
mod support;
