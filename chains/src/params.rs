//! Reads a call's positional parameters.

use chainsim_engine::Call;
use chainsim_engine::chain::Failure;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Params<'a>(&'a [Value]);

/// Why parameters could not be read. With `?` it becomes -32602 in geth's words; a chain with other words maps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BadParams {
    NotAList,
    TooMany { most: usize },
    Missing { index: usize },
    Invalid { index: usize, why: String },
}

impl<'a> Params<'a> {
    pub fn of(call: &'a Call) -> Result<Self, BadParams> {
        match &call.params {
            Value::Null => Ok(Self(&[])),
            Value::Array(params) => Ok(Self(params)),
            _ => Err(BadParams::NotAList),
        }
    }

    pub fn at_most(self, most: usize) -> Result<Self, BadParams> {
        if self.0.len() <= most { Ok(self) } else { Err(BadParams::TooMany { most }) }
    }

    /// A null counts as left out.
    pub fn optional<T: Deserialize<'a>>(self, index: usize) -> Result<Option<T>, BadParams> {
        let given = self.0.get(index).filter(|param| !param.is_null());
        given.map(T::deserialize).transpose().map_err(|why| BadParams::Invalid { index, why: why.to_string() })
    }

    pub fn required<T: Deserialize<'a>>(self, index: usize) -> Result<T, BadParams> {
        self.optional(index)?.ok_or(BadParams::Missing { index })
    }
}

impl From<BadParams> for Failure {
    fn from(bad: BadParams) -> Self {
        Self::invalid_params(match bad {
            BadParams::NotAList => "non-array args".into(),
            BadParams::TooMany { most } => format!("too many arguments, want at most {most}"),
            BadParams::Missing { index } => format!("missing value for required argument {index}"),
            BadParams::Invalid { index, why } => format!("invalid argument {index}: {why}"),
        })
    }
}
