//! What the names in a scenario stand for: `alice`, a contract, a blueprint, a token, or a time such as `5m`.

use std::sync::Arc;

use chainsim_engine::chain::View;
use chainsim_engine::{Refusal, Span, unknown_name};
use nanosim::{Address, Blueprint, BlueprintId, ContractId, HTR, Method, MethodKind, TokenUid, Type, Value};
use serde_json::Value as Json;

use super::{Hathor, Library};

/// An id as 64 hex digits.
pub(super) fn id<T: From<[u8; 32]>>(text: &str) -> Option<T> {
    const_hex::decode_to_array(text).ok().map(T::from)
}

/// Names as of one view of the chain.
#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    pub chain: &'a Hathor,
    pub view: &'a View<'a>,
}

impl Names<'_> {
    /// The address, which traces and failures then show by its name.
    pub fn address(self, name: &str) -> Result<Address, Refusal> {
        let address = Address::named(name).map_err(|error| Refusal::new(error.message()))?;
        if Address::from_base58(name).is_err() {
            self.chain.runner.label(address.as_bytes(), name);
        }
        Ok(address)
    }

    pub fn contract(self, name: &str) -> Result<ContractId, Refusal> {
        let known = &self.chain.contracts;
        let unknown = || Refusal::of("contract", format!("no contract '{name}': {}", unknown_name(name, known.keys())));
        known.get(name).copied().or_else(|| id(name)).ok_or_else(unknown)
    }

    pub fn blueprint(self, name: &str) -> Result<BlueprintId, Refusal> {
        let known = &self.chain.blueprints;
        let registered = || id(name).filter(|id| self.chain.runner.blueprint(*id).is_ok());
        known.get(name).copied().or_else(registered).ok_or_else(|| {
            let rule =
                if Library::is_file(name) { ". Only the scenario file can load one, as in `blueprints`" } else { "" };
            Refusal::of("blueprint", format!("no blueprint '{name}': {}{rule}", unknown_name(name, known.keys())))
        })
    }

    /// The code that a contract runs, or will run once it is created.
    pub fn code_of(self, contract: ContractId) -> Result<(BlueprintId, Arc<dyn Blueprint>), Refusal> {
        let ledger = &self.chain.ledger;
        let promised = || ledger.creations.get(&contract).map(|number| ledger.sent[*number].to.blueprint);
        let id = self.chain.state(&self.view.tip).blueprint_of(contract).ok().or_else(promised);
        let code = id.and_then(|id| Some((id, self.chain.runner.blueprint(id).ok()?)));
        code.ok_or_else(|| Refusal::of("contract", format!("no contract has the id {}", contract.to_hex())))
    }

    /// By its symbol, or its uid in hex.
    pub fn token(self, name: &str) -> Result<TokenUid, Refusal> {
        if let Some(uid) = ["HTR", "00"].contains(&name).then_some(HTR).or_else(|| id(name)) {
            return Ok(uid);
        }
        let state = self.chain.state(&self.view.tip);
        let symbols = || state.tokens().into_iter().filter_map(|uid| Some((uid, state.token(uid)?.symbol.as_str())));
        match symbols().filter(|(_, symbol)| *symbol == name).collect::<Vec<_>>()[..] {
            [(uid, _)] => Ok(uid),
            [] => {
                let known = unknown_name(name, symbols().map(|(_, symbol)| symbol).chain(["HTR"]));
                Err(Refusal::of("token", format!("no token '{name}': {known}")))
            }
            _ => Err(Refusal::of("token", format!("several tokens have the symbol '{name}': give the uid"))),
        }
    }

    /// What a name stands for where a value of this type is wanted.
    pub fn value(self, ty: &Type, name: &str) -> Option<Value> {
        match ty {
            Type::Caller if self.chain.contracts.contains_key(name) => self.contract(name).ok().map(Value::from),
            Type::Address | Type::Caller => self.address(name).ok().map(Value::from),
            Type::ContractId => self.contract(name).ok().map(Value::from),
            Type::BlueprintId => self.blueprint(name).ok().map(Value::from),
            Type::TokenUid => self.token(name).ok().map(Value::from),
            Type::Timestamp => Some((self.view.track.unix_ms(name.parse::<Span>().ok()?.0) / 1000).into()),
            _ => None,
        }
    }

    /// A list or an object of arguments, or none.
    pub fn args(self, method: &Method, args: &Json) -> Result<Vec<Value>, Refusal> {
        let none = Json::Array(Vec::new());
        let read = method.args_from_json(if args.is_null() { &none } else { args }, &|ty, name| self.value(ty, name));
        read.map_err(|error| Refusal::of("args", error.message()))
    }
}

/// A blueprint's method of one kind.
pub(super) fn method<'a>(code: &'a dyn Blueprint, name: &str, kind: MethodKind) -> Result<&'a Method, Refusal> {
    let interface = code.interface();
    interface.method(name).map(Arc::as_ref).filter(|method| method.kind == kind).ok_or_else(|| {
        let known = interface.methods().iter().filter(|method| method.kind == kind).map(|method| &*method.name);
        let kind = if kind == MethodKind::View { "view" } else { "public method" };
        Refusal::of("method", format!("{} has no {kind} '{name}': {}", interface.name, unknown_name(name, known)))
    })
}
