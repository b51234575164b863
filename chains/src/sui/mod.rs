//! Sui over GraphQL, with no Move.

mod ledger;
mod node;
mod page;
mod scalars;

use chainsim_engine::chain::{self, Answer, Chain, Profile, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Millis, Object, Refusal, parse};
use ledger::Ledger;
pub(crate) use ledger::{blake2b, transaction_digest};
use node::Node;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::classic::{self, SuiLogic};
use crate::{Setup, graphql};

const MAINNET: &str = "4btiuiMPvEENsttpZC7CZ53DruC3MAgfznDbASZ7DR6S";

/// The codes of Sui's errors, each with the text of its `error_stub`.
const ERRORS: [(&str, &str); 7] = [
    ("BAD_USER_INPUT", "Invalid value for argument"),
    ("FEATURE_UNAVAILABLE", "This feature is not available on this server"),
    ("GRAPHQL_PARSE_FAILED", "The query could not be parsed"),
    ("GRAPHQL_VALIDATION_FAILED", "The query is not valid"),
    ("INTERNAL_SERVER_ERROR", "Internal error"),
    ("REQUEST_TIMEOUT", "Request timed out"),
    ("RESOURCE_EXHAUSTED", "Too many requests"),
];

/// The error of one of those codes.
pub(crate) fn stub(code: &str) -> Value {
    graphql::error(ERRORS.iter().find(|(known, _)| *known == code).map_or("", |(_, message)| message), code)
}

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let sui: Sui = parse(&options.clone().into())?;
    sui.quirks(Object::new())?;
    Ok(classic::decorate(setup, sui, SuiLogic::DATA, SuiLogic::default()))
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sui {
    chain_id: String,
    #[serde(skip)]
    ledger: Ledger,
}

impl Default for Sui {
    fn default() -> Self {
        Self { chain_id: MAINNET.into(), ledger: Ledger::default() }
    }
}

/// The fields that only a Sui provider has.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quirks {
    /// By default the chain's.
    pub chain_id: String,
    /// It finds a transaction only this long after it was executed.
    pub transaction_index_lag_ms: Millis,
    /// Changes every checkpoint's digest. Providers with the same salt agree.
    pub digest_salt: String,
}

impl Sui {
    fn execute(&mut self, view: &View, call: &Call, result: Option<&Value>) -> Answer {
        self.ledger.release(view);
        let follows_another = view.settings.sight.follow_chain.is_some();
        let chain_id = if follows_another { &self.chain_id } else { &view.quirks::<Quirks>().chain_id };
        graphql::execute(Node { view, chain_id, ledger: &mut self.ledger }, view, call, result)
    }
}

impl Chain for Sui {
    fn profile(&self) -> Profile {
        Profile {
            interfaces: &[Interface::GraphQl],
            websocket: None,
            start: 200_000_000,
            block_time_ms: 250,
            max_reorg_depth: 0,
            commands: &[],
        }
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        self.execute(view, call, None)
    }

    fn answer_with(&mut self, view: &View, call: &Call, result: &Value) -> Answer {
        self.execute(view, call, Some(result))
    }

    fn error_stubs(&self, _interface: Interface) -> Object {
        ERRORS.iter().map(|(code, _)| (code.to_lowercase(), stub(code))).collect()
    }

    fn quirks(&self, mut set: Object) -> Result<chain::Quirks, Refusal> {
        if *set.entry("chain_id").or_insert(self.chain_id.as_str().into()) == "" {
            return Err(Refusal::of("chain_id", "chain_id must be a non-empty string"));
        }
        chain::Quirks::parse::<Quirks>(set)
    }

    fn reset(&mut self) {
        self.ledger = Ledger::default();
    }
}
