//! `nano_contract/state`: fields, balances and views, as of one block.

use chainsim_engine::chain::{Answer, Failure, Payload, Tip};
use indexmap::IndexMap;
use nanosim::{Balance, ContractId, Interface, Runner, TokenUid, Type, Value};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::super::ledger::timestamp;
use super::{Asked, refuse};

/// Views run while the world waits.
const MAX_CALLS: usize = 1000;

#[derive(Serialize)]
struct Reply<'a> {
    success: bool,
    nc_id: String,
    blueprint_id: String,
    blueprint_name: &'a str,
    fields: IndexMap<&'a str, Item>,
    balances: IndexMap<String, Item>,
    calls: IndexMap<&'a str, Item>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Item {
    Value { value: Exact<Value> },
    Balance { value: String, can_mint: bool, can_melt: bool },
    Failed { errmsg: String },
}

impl From<Result<Value, String>> for Item {
    fn from(read: Result<Value, String>) -> Self {
        read.map_or_else(|errmsg| Self::Failed { errmsg }, |value| Self::Value { value: Exact(value) })
    }
}

impl From<Balance> for Item {
    fn from(Balance { value, can_mint, can_melt }: Balance) -> Self {
        Self::Balance { value: value.to_string(), can_mint, can_melt }
    }
}

/// A value in JSON, where an integer of any size is a number.
struct Exact<V>(V);

impl<V: std::borrow::Borrow<Value>> Serialize for Exact<V> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.borrow() {
            Value::Int(int) => RawValue::from_string(int.to_string()).map_err(S::Error::custom)?.serialize(out),
            Value::Tuple(items) | Value::List(items) | Value::Set(items) => out.collect_seq(items.iter().map(Exact)),
            Value::Dict(entries) => out.collect_map(entries.iter().map(|(key, value)| {
                let key = key.to_json();
                (key.as_str().map_or_else(|| key.to_string(), String::from), Exact(value))
            })),
            other => other.to_json().serialize(out),
        }
    }
}

pub(super) fn state(asked: &Asked) -> Answer {
    let (contract, height) = (asked.contract()?, height(asked)?);
    if !asked.view.has_state(height) {
        return Err(refuse(404, format!("The state at block {} is no longer kept.", asked.block_hash(height))));
    }
    if asked.all("calls[]").count() > MAX_CALLS {
        return Err(refuse(400, format!("calls[]: at most {MAX_CALLS} in one request")));
    }
    let runner = asked.chain.at(&Tip { height, ..asked.view.tip.clone() });
    let missing = |_| refuse(404, format!("Nano contract does not exist at block {}.", asked.block_hash(height)));
    let blueprint_id = runner.read(|state| state.blueprint_of(contract)).map_err(missing)?;
    let blueprint = runner.blueprint(blueprint_id).map_err(missing)?;
    let interface = blueprint.interface();
    Ok(Payload::json(&Reply {
        success: true,
        nc_id: contract.to_hex(),
        blueprint_id: blueprint_id.to_hex(),
        blueprint_name: &interface.name,
        fields: asked.all("fields[]").map(|name| (name, field(&runner, contract, name).into())).collect(),
        balances: balances(asked, &runner, contract),
        calls: asked.all("calls[]").map(|call| (call, view(&runner, contract, interface, call).into())).collect(),
    }))
}

/// The block that the request names, or else the node's newest.
fn height(asked: &Asked) -> Result<u64, Failure> {
    let view = asked.view;
    match (asked.text("block_hash"), asked.number("block_height")?, asked.number::<u64>("timestamp")?) {
        (None, None, None) => Ok(view.tip.height),
        (Some(hash), None, None) => {
            let bytes =
                const_hex::decode(hash).map_err(|_| refuse(400, format!("Invalid block_hash parameter: {hash}")))?;
            let bytes = bytes.try_into().unwrap_or_default();
            view.find(&bytes).ok_or_else(|| match view.track.locate("block", &bytes) {
                Some((block, _)) if !view.tip.lineage.contains(block) => refuse(404, "Couldn't find non-voided block"),
                _ => refuse(400, format!("Invalid block_hash {hash}.")),
            })
        }
        (None, Some(height), None) if view.has_block(height) => Ok(height),
        (None, Some(height), None) => Err(refuse(400, format!("No block hash was found with height {height}."))),
        (None, None, Some(time)) => {
            let (mut earlier, mut end) = (0, view.tip.height + 1);
            while earlier < end {
                let middle = u64::midpoint(earlier, end);
                if u64::from(timestamp(view.track, middle)) < time { earlier = middle + 1 } else { end = middle }
            }
            earlier
                .checked_sub(1)
                .ok_or_else(|| refuse(400, format!("No block hash was found before timestamp {time}.")))
        }
        _ => Err(refuse(400, "only one of `block_hash`, `block_height`, or `timestamp` must be used")),
    }
}

fn field(runner: &Runner, contract: ContractId, name: &str) -> Result<Value, String> {
    let env = runner.inspect(contract).map_err(|error| error.to_string())?;
    let place = env.field(name).map_err(|_| "not a blueprint field")?;
    Ok(env.read(&place).map_err(|_| "field cannot be rendered")?.ok_or("field not found")?)
}

fn balances(asked: &Asked, runner: &Runner, contract: ContractId) -> IndexMap<String, Item> {
    let mut balances = IndexMap::new();
    for uid in asked.all("balances[]") {
        if uid == "__all__" {
            let all = runner.read(|state| state.balances(contract)).unwrap_or_default();
            balances.extend(all.into_iter().map(|(token, balance)| (token.to_hex(), balance.into())));
            break;
        }
        let token = const_hex::decode(uid).ok().and_then(|uid| TokenUid::new(&uid).ok());
        let balance = token.and_then(|token| runner.read(|state| state.balance(contract, token)).ok());
        balances
            .insert(uid.into(), balance.map_or_else(|| Item::Failed { errmsg: "invalid token id".into() }, Item::from));
    }
    balances
}

/// `call` reads `name(arguments in JSON)`. A failure reads as the `repr` of its exception.
fn view(runner: &Runner, contract: ContractId, interface: &Interface, call: &str) -> Result<Value, String> {
    let repr =
        |class: &str, message: &str| format!("{class}('{}')", message.replace('\\', "\\\\").replace('\'', "\\'"));
    let failed = |error: nanosim::Error| repr(error.name(), error.message());
    let (name, args) = call.strip_suffix(')').and_then(|call| call.split_once('(')).ok_or("ValueError()")?;
    let method =
        interface.method(name).ok_or_else(|| repr("NCMethodNotFound", &format!("{}.{name}", interface.name)))?;
    let args: Vec<Box<RawValue>> =
        serde_json::from_str(&format!("[{args}]")).map_err(|error| repr("JSONDecodeError", &error.to_string()))?;
    // As text, an integer keeps its digits past 64 bits.
    let args = args.iter().enumerate().map(|(index, arg)| match method.params.get(index) {
        Some((_, Type::Int | Type::Amount)) if arg.get().parse::<nanosim::Int>().is_ok() => arg.get().into(),
        _ => serde_json::from_str::<serde_json::Value>(arg.get()).unwrap_or_default(),
    });
    let args = method.args_from_json(&args.collect(), &|_, _| None).map_err(failed)?;
    runner.view(contract, name, &args.into()).map(|receipt| receipt.value).map_err(failed)
}
