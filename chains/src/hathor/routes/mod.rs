//! A full node's HTTP routes, with the keys, statuses and messages of hathor-core.

mod blueprint;
mod history;
mod node;
mod state;

use std::str::FromStr;

use chainsim_engine::chain::{Answer, Failure, View};
use chainsim_engine::{Call, Object, Status};
pub use history::actions_json;
use nanosim::ContractId;
use serde_json::{Value, json};

use super::Hathor;

type Route = fn(&Asked) -> Answer;

const ROUTES: [(&str, Route); 7] = [
    ("/v1a/nano_contract/state", state::state),
    ("/v1a/nano_contract/history", history::history),
    ("/v1a/nano_contract/logs", history::logs),
    ("/v1a/nano_contract/blueprint/info", blueprint::info),
    ("/v1a/version", node::version),
    ("/v1a/status", node::status),
    ("/v1a/health", node::health),
];

pub(super) fn answer(chain: &Hathor, view: &View, call: &Call) -> Answer {
    let (verb, path) = call.method.split_once(' ').unwrap_or_default();
    match ROUTES.iter().find(|(known, _)| *known == path.trim_end_matches('/')) {
        Some((_, route)) if verb == "GET" || verb == "HEAD" => route(&Asked { chain, view, params: &call.params }),
        Some(_) => Err(refuse(405, "Method Not Allowed")),
        None => Err(Failure { status: Status::NotFound, ..refuse(404, "No Such Resource") }),
    }
}

pub(super) fn error(why: &str) -> Value {
    json!({ "success": false, "error": why })
}

pub(super) fn error_stubs() -> Object {
    let stubs = [
        ("contract_not_found", "Nano contract does not exist."),
        ("history_disabled", "Nano contract history index not initialized"),
        ("logs_disabled", "Nano contract exec logs not initialized"),
    ];
    stubs.into_iter().map(|(name, why)| (name.into(), error(why))).collect()
}

fn refuse(status: u16, why: impl AsRef<str>) -> Failure {
    Failure { http_status: Some(status), ..error(why.as_ref()).into() }
}

/// One request to one node.
struct Asked<'a> {
    chain: &'a Hathor,
    view: &'a View<'a>,
    params: &'a Value,
}

impl<'a> Asked<'a> {
    /// Each value of a parameter that may be repeated.
    fn all(&self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let values = match &self.params[name] {
            Value::Array(values) => values.as_slice(),
            one => std::slice::from_ref(one),
        };
        values.iter().filter_map(Value::as_str)
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.all(name).next()
    }

    fn required(&self, name: &str) -> Result<&'a str, Failure> {
        self.text(name).ok_or_else(|| refuse(400, format!("{name}: Field required")))
    }

    fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Failure> {
        let invalid = |_| refuse(400, format!("{name}: Input should be a valid integer, 0 or more"));
        self.text(name).map(|text| text.parse().map_err(invalid)).transpose()
    }

    fn flag(&self, name: &str) -> Result<bool, Failure> {
        match self.text(name).unwrap_or("0").to_lowercase().as_str() {
            "1" | "true" | "t" | "yes" | "y" | "on" => Ok(true),
            "0" | "false" | "f" | "no" | "n" | "off" => Ok(false),
            _ => Err(refuse(400, format!("{name}: Input should be a valid boolean"))),
        }
    }

    /// The bytes in `id`, where a contract's name may stand for its hex.
    fn id(&self) -> Result<Vec<u8>, Failure> {
        let text = self.required("id")?;
        match self.chain.contracts.get(text) {
            Some(contract) => Ok(contract.as_bytes().into()),
            None => const_hex::decode(text).map_err(|_| refuse(400, format!("Invalid id: {text}"))),
        }
    }

    /// An id of the wrong length is only one that no contract has.
    fn contract(&self) -> Result<ContractId, Failure> {
        Ok(ContractId::new(&self.id()?).unwrap_or_default())
    }

    fn block_hash(&self, height: u64) -> String {
        const_hex::encode(self.view.hash(height))
    }
}
