//! Classic Sui: there is no schema, digests follow from numbers alone, and any transaction is found.

use std::collections::BTreeMap;
use std::convert::Infallible;

use apollo_compiler::Schema;
use apollo_compiler::validation::Valid;
use base64::prelude::{BASE64_STANDARD, Engine};
use chainsim_engine::chain::{Answer, View};
use chainsim_engine::{Call, Millis};
use serde_json::{Value, json};

use super::Logic;
use crate::graphql::{self, BAD_USER_INPUT, Field, Resolved, Resolver};
use crate::sui::{Quirks, blake2b, stub, transaction_digest};

#[derive(Default)]
pub(crate) struct SuiLogic {
    /// When each provider first executed each digest.
    executed: BTreeMap<(usize, String), Millis>,
}

impl SuiLogic {
    pub const DATA: &str = include_str!("sui.json");
}

impl Logic for SuiLogic {
    fn answer(&mut self, view: &View, call: &Call, payload: Value) -> Answer {
        graphql::execute(Roots { view, payload, executed: &mut self.executed }, view, call, None)
    }

    fn reset(&mut self) {
        self.executed.clear();
    }
}

struct Roots<'a> {
    view: &'a View<'a>,
    /// The constant part of each root.
    payload: Value,
    executed: &'a mut BTreeMap<(usize, String), Millis>,
}

impl Resolver for Roots<'_> {
    type Object = Infallible;

    fn schema(&self) -> Option<&'static Valid<Schema>> {
        None
    }

    fn root(&mut self, field: Field) -> Result<Resolved<Infallible>, Value> {
        let constant = self.payload[field.name()].clone();
        Ok(Resolved::Json(match field.name() {
            "chainIdentifier" => self.view.quirks::<Quirks>().chain_id.as_str().into(),
            "checkpoint" => self.checkpoint(field, constant).into(),
            "transaction" => self.transaction(field, constant).into(),
            "executeTransaction" => self.execute(field).ok_or_else(|| stub(BAD_USER_INPUT))?,
            _ => constant,
        }))
    }

    fn field(&mut self, object: &Infallible, _field: Field) -> Result<Resolved<Infallible>, Value> {
        match *object {}
    }
}

impl Roots<'_> {
    fn checkpoint(&self, field: Field, constant: Value) -> Option<Value> {
        let number = match field.argument("sequenceNumber").given() {
            None => self.view.tip.height,
            Some(asked) => {
                asked.integer().map_or_else(|| asked.text()?.trim().parse().ok(), |number| number.as_u64())?
            }
        };
        let salt = self.view.quirks::<Quirks>().digest_salt.as_bytes();
        let digest =
            |number: u64| bs58::encode(blake2b(&[b"SimCheckpoint::", salt, &number.to_be_bytes()])).into_string();
        self.view.has_block(number).then(|| {
            json!({
                "sequenceNumber": number,
                "digest": digest(number),
                "previousCheckpointDigest": number.checked_sub(1).map(digest),
                "epoch": constant["epoch"],
            })
        })
    }

    fn transaction(&self, field: Field, constant: Value) -> Option<Value> {
        let digest = field.argument("digest").text()?;
        let lag_ms = self.view.quirks::<Quirks>().transaction_index_lag_ms;
        let indexed = |at: &Millis| self.view.now - at >= lag_ms;
        if lag_ms > 0 && !self.executed.get(&(self.view.node.0, digest.into())).is_some_and(indexed) {
            self.view.blame("transaction_index_lag_ms");
            return None;
        }
        Some(json!({ "digest": digest, "effects": constant["effects"] }))
    }

    fn execute(&mut self, field: Field) -> Option<Value> {
        let bcs = BASE64_STANDARD.decode(field.argument("transactionDataBcs").text()?).ok()?;
        let digest = bs58::encode(transaction_digest(&bcs)).into_string();
        self.executed.entry((self.view.node.0, digest.clone())).or_insert(self.view.now);
        Some(json!({ "effects": { "status": "SUCCESS", "digest": digest, "transaction": { "digest": digest } } }))
    }
}
