//! The `create` and `call` commands: each checks a transaction, and has it wait for the next block.

use chainsim_engine::Refusal;
use chainsim_engine::chain::View;
use nanosim::{Action, BlueprintId, ContractId, Fee, Int, MethodKind, Type, Value};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::Hathor;
use super::names::{self, Names};
use super::sent::{Attachments, Destination, Sent};

/// So that a chain whose head stands still does not fill the memory.
const MAX_WAITING: usize = 100_000;
const MAX_NAME_CHARS: usize = 63;

/// The body of either command. They differ in the type of `contract`, and in `blueprint` or `method`.
macro_rules! body {
    ($name:ident { $($own:tt)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($own)*,
            caller: String,
            #[serde(default)]
            args: Json,
            #[serde(default)]
            actions: Vec<Attached>,
            #[serde(default)]
            fees: Vec<Paid>,
            /// The class of the exception that it must fail with, or an ancestor of that.
            fails: Option<String>,
        }
    };
}

body!(Create { contract: Option<String>, blueprint: String });
body!(Invoke { contract: String, method: String });

/// An action, with the keys that the node's routes give one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Attached {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(default = "htr", alias = "token_uid")]
    token: String,
    #[serde(default)]
    amount: Json,
    #[serde(default)]
    mint: bool,
    #[serde(default)]
    melt: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Deposit,
    Withdrawal,
    GrantAuthority,
    AcquireAuthority,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Paid {
    #[serde(default = "htr", alias = "token_uid")]
    token: String,
    amount: Json,
}

fn htr() -> String {
    "HTR".into()
}

fn amount(json: &Json) -> Result<Int, Refusal> {
    let read = Type::Int.from_json(json, &|_, _| None).and_then(|value| value.int());
    read.map_err(|_| Refusal::of("amount", format!("amount must be a whole number, and is {json}")))
}

impl Attached {
    fn read(&self, names: Names) -> Result<Action, Refusal> {
        let (token, mint, melt) = (names.token(&self.token)?, self.mint, self.melt);
        match self.kind {
            Kind::Deposit | Kind::Withdrawal if mint || melt => {
                Err(Refusal::new("only an authority has mint and melt"))
            }
            Kind::Deposit => Ok(Action::deposit(token, amount(&self.amount)?)),
            Kind::Withdrawal => Ok(Action::withdrawal(token, amount(&self.amount)?)),
            _ if !self.amount.is_null() => Err(Refusal::of("amount", "an authority has no amount")),
            Kind::GrantAuthority => Ok(Action::GrantAuthority { token, mint, melt }),
            Kind::AcquireAuthority => Ok(Action::AcquireAuthority { token, mint, melt }),
        }
    }
}

fn each<A, B>(field: &str, items: &[A], read: impl Fn(&A) -> Result<B, Refusal>) -> Result<Vec<B>, Refusal> {
    let read = |(index, item)| read(item).map_err(|refusal| refusal.under(index).under(field));
    items.iter().enumerate().map(read).collect()
}

/// JSON as a value of no declared type.
fn untyped(json: &Json) -> Value {
    match json {
        Json::Null => Value::None,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => amount(json).map_or_else(|_| Value::Unsupported(number.to_string()), Value::Int),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(untyped).collect()),
        Json::Object(entries) => {
            Value::Dict(entries.iter().map(|(key, value)| (key.as_str().into(), untyped(value))).collect())
        }
    }
}

impl Hathor {
    pub(super) fn create(&mut self, view: &View, create: Create) -> Result<Json, Refusal> {
        let Create { contract: name, blueprint, caller, args, actions, fees, fails } = create;
        let blueprint = Names { chain: self, view }.blueprint(&blueprint)?;
        // A name alone gives the id, so that a dApp's configuration holds for any seed and timeline.
        let hash = match &name {
            None => self.ledger.next_hash(view.track),
            Some(name) if self.contracts.contains_key(name) => {
                return Err(Refusal::of("contract", format!("there is already a contract '{name}'")));
            }
            Some(name) if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) => {
                return Err(Refusal::of("contract", format!("a contract's name has 1 to {MAX_NAME_CHARS} characters")));
            }
            Some(name) => Sha256::digest(format!("contract:{name}")).into(),
        };
        let call = Invoke { contract: String::new(), method: "initialize".into(), caller, args, actions, fees, fails };
        let reply = self.send(view, hash, hash.into(), blueprint, call)?;
        if let Some(name) = name {
            self.runner.label(&hash, &name);
            self.contracts.insert(name, hash.into());
        }
        Ok(reply)
    }

    pub(super) fn call(&mut self, view: &View, call: Invoke) -> Result<Json, Refusal> {
        let names = Names { chain: self, view };
        let contract = names.contract(&call.contract)?;
        let (blueprint, _) = names.code_of(contract)?;
        self.send(view, self.ledger.next_hash(view.track), contract, blueprint, call)
    }

    fn send(
        &mut self,
        view: &View,
        hash: [u8; 32],
        contract: ContractId,
        blueprint: BlueprintId,
        call: Invoke,
    ) -> Result<Json, Refusal> {
        if self.ledger.waiting.len() >= MAX_WAITING {
            return Err(Refusal::new(format!("{MAX_WAITING} calls wait for a block: advance the chain first")));
        }
        let names = Names { chain: self, view };
        let code = self.runner.blueprint(blueprint).expect("a blueprint is never taken away");
        let method = names::method(&*code, &call.method, MethodKind::Public);
        let falls_back = method.is_err() && code.interface().method("fallback").is_some();
        // A call that is meant to fail may be wrong on purpose.
        let args = match (method.and_then(|method| names.args(method, &call.args)), &call.args) {
            (Ok(args), _) => args,
            (Err(_), Json::Null) if falls_back || call.fails.is_some() => Vec::new(),
            (Err(_), Json::Array(args)) if falls_back || call.fails.is_some() => args.iter().map(untyped).collect(),
            (Err(refusal), _) => return Err(refusal),
        };
        let fee = |paid: &Paid| Ok(Fee { token: names.token(&paid.token)?, amount: amount(&paid.amount)? });
        let attached = Attachments {
            actions: each("actions", &call.actions, |action| action.read(names))?,
            fees: each("fees", &call.fees, fee)?,
        };
        let caller = names.address(&call.caller).map_err(|refusal| refusal.about("caller"))?;
        let to = Destination { contract, blueprint, method: call.method, fails: call.fails };
        let sent = Sent {
            hash: hash.into(),
            to: self.ledger.shared(to),
            args: args.into(),
            attached: attached.boxed(),
            caller,
            seqnum: 0,
            at: view.now,
            height: view.tip.height,
            runs: Default::default(),
        };
        self.ledger.send(sent);
        Ok(json!({ "tx": const_hex::encode(hash), "nc_id": contract.to_hex() }))
    }
}
