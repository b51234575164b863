//! What a scenario asks of its contracts: views, balances and events, and that calls ended as their steps said.

use std::collections::BTreeSet;

use chainsim_engine::chain::View;
use chainsim_engine::{Refusal, Span};
use nanosim::{MethodKind, Type, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::names::{self, Names};
use super::sent::Destination;
use super::{Hathor, telling};

/// What a view method returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ViewOf {
    pub contract: String,
    pub method: String,
    /// A list, or an object that names them.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub args: Json,
}

/// How much of a token a contract holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BalanceOf {
    pub contract: String,
    /// A symbol or a uid; by default HTR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// The events that a contract emitted: a list of their data, or their number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventsOf {
    pub contract: String,
}

#[derive(Clone, Copy)]
pub enum Reading<'a> {
    View(&'a ViewOf),
    Balance(&'a BalanceOf),
    Events(&'a EventsOf),
}

impl<'a> Reading<'a> {
    /// Its key in an expectation, and the contract that it reads.
    pub fn subject(self) -> (&'static str, &'a str) {
        match self {
            Self::View(view) => ("view", &view.contract),
            Self::Balance(balance) => ("balance", &balance.contract),
            Self::Events(events) => ("events", &events.contract),
        }
    }
}

/// A call that did not end as its sender said it would.
pub struct Surprise {
    /// `unexpected_failure` or `missing_failure`.
    pub kind: &'static str,
    pub sent: SentCall,
    pub message: String,
}

/// A call, by the names that the trace gives it, and when it was sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SentCall {
    pub caller: String,
    pub contract: String,
    pub method: String,
    pub at_ms: u64,
}

/// The same value, with sets and dicts in one order, and all sequences alike.
fn comparable(value: &Value) -> Value {
    fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
        items.collect::<BTreeSet<_>>().into_iter().collect()
    }
    match value {
        Value::Tuple(items) | Value::List(items) => Value::List(items.iter().map(comparable).collect()),
        Value::Set(items) => Value::Set(sorted(items.iter().map(comparable))),
        Value::Dict(entries) => Value::Dict(sorted(entries.iter().map(|(k, v)| (comparable(k), comparable(v))))),
        other => other.clone(),
    }
}

impl Hathor {
    /// Whether a reading gives `wanted` as of the view's tip, and the words for that.
    pub fn holds(&self, view: &View, reading: Reading, wanted: &Json) -> Result<(bool, String), Refusal> {
        let (names, (key, name)) = (Names { chain: self, view }, reading.subject());
        let under = |refusal: Refusal| refusal.under(key);
        let contract = names.contract(name).map_err(under)?;
        let (what, ty, found) = match reading {
            Reading::View(ViewOf { method, args, .. }) => {
                let (_, code) = names.code_of(contract).map_err(under)?;
                let method = names::method(&*code, method, MethodKind::View).map_err(under)?;
                let (args, runner) = (names.args(method, args).map_err(under)?, self.at(&view.tip));
                let shown: Vec<_> = args.iter().map(|arg| runner.describe(arg)).collect();
                let found = runner.view(contract, &method.name, &args.into()).map(|receipt| receipt.value);
                (format!("{name}.{}({})", method.name, shown.join(", ")), method.returns.clone(), found)
            }
            Reading::Balance(BalanceOf { token, .. }) => {
                let token = token.as_deref().unwrap_or("HTR");
                let found = self.state(&view.tip).balance(contract, names.token(token).map_err(under)?);
                (format!("the {token} balance of {name}"), Type::Int, found.map(|balance| balance.value.into()))
            }
            Reading::Events(_) => {
                let state = self.state(&view.tip);
                let events = state.events().filter(|event| event.emitter == contract);
                if wanted.is_array() {
                    let found = Value::List(events.map(|event| telling::text(&event.data).into()).collect());
                    (format!("the list of events of {name}"), Type::list(Type::Str), Ok(found))
                } else {
                    (format!("the number of events of {name}"), Type::Int, Ok((events.count() as u64).into()))
                }
            }
        };
        let wanted = ty.from_json(wanted, &|ty, name| names.value(ty, name));
        let wanted = wanted.map_err(|error| Refusal::of("equals", format!("equals: {}", error.message())))?;
        let runner = self.at(&view.tip);
        let waiting = match self.ledger.waiting.len() {
            0 => String::new(),
            count => format!("; calls that still wait for a block: {count}"),
        };
        Ok(match found {
            Ok(found) if comparable(&found) == comparable(&wanted) => {
                (true, format!("{what} is {}", runner.describe(&found)))
            }
            Ok(found) => {
                let [mut found_text, mut wanted_text] = [&found, &wanted].map(|value| runner.describe(value));
                // They differ past the point at which long values are cut.
                if found_text == wanted_text {
                    [found_text, wanted_text] = [&found, &wanted].map(|value| value.to_json().to_string());
                }
                (false, format!("{what} is {found_text}, wanted {wanted_text}{waiting}"))
            }
            Err(error) => (false, format!("{what} fails with {}{waiting}", telling::failure(&error))),
        })
    }

    /// Judges each call by its run on the canonical chain, whatever it did on branches that lost.
    pub fn surprises(&self, canonical: &View) -> impl Iterator<Item = Surprise> {
        let runner = self.at(&canonical.tip);
        // The last turn of a step that repeats may still wait, and its earlier turns have spoken for it.
        let mut tried = BTreeSet::new();
        self.ledger.sent.iter().filter_map(move |sent| {
            let (Destination { contract, method, fails, .. }, caller) = (&*sent.to, &sent.caller);
            let is_first = fails.is_some() && tried.insert((contract, caller, method, fails));
            let (kind, how) = match (sent.run_on(&canonical.tip).map(|run| &run.outcome), fails) {
                (Some(Err(error)), None) => ("unexpected_failure", format!("failed with {}", telling::failure(error))),
                (Some(Err(error)), Some(name)) if !error.is(name) => (
                    "unexpected_failure",
                    format!("was to fail with {name}, and failed with {}", telling::failure(error)),
                ),
                (Some(Ok(_)), Some(name)) => ("missing_failure", format!("was to fail with {name}, and succeeded")),
                (None, Some(name)) if is_first => {
                    ("missing_failure", format!("was to fail with {name}, and no block ran it"))
                }
                _ => return None,
            };
            let (caller, contract) = (runner.describe(&(*caller).into()), runner.describe(&(*contract).into()));
            let message = format!("{caller} -> {contract}.{method}, sent at {}, {how}", Span(sent.at));
            Some(Surprise {
                kind,
                sent: SentCall { caller, contract, method: method.clone(), at_ms: sent.at },
                message,
            })
        })
    }
}
