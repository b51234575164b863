//! The fields of `schema.graphql`, as one node has them.

use std::ops::Range;
use std::sync::LazyLock;

use apollo_compiler::Schema;
use apollo_compiler::validation::Valid;
use base64::prelude::{BASE64_STANDARD, Engine};
use chainsim_engine::chain::View;
use serde_json::{Value, json};

use super::ledger::{Digest, Ledger, blake2b, transaction_digest};
use super::page::{DEFAULT_PAGE, MAX_PAGE, Page, cursor};
use super::scalars::{self, bad_input, from_base58, optional, uint53};
use super::{Quirks, stub};
use crate::fate::Fate;
use crate::graphql::{Field, Input, Resolved, Resolver, error};

/// Puts the usual start, checkpoint 200,000,000, in epoch 1286.
const EPOCH_LENGTH: u64 = 155_500;
const MAX_MULTI_GET: usize = 200;

static SCHEMA: LazyLock<Valid<Schema>> = LazyLock::new(|| {
    Schema::parse_and_validate(include_str!("schema.graphql"), "schema.graphql").expect("the schema is valid")
});

pub(super) struct Node<'a> {
    pub view: &'a View<'a>,
    pub chain_id: &'a str,
    pub ledger: &'a mut Ledger,
}

pub(super) enum Object {
    ServiceConfig,
    AvailableRange,
    Checkpoint(u64),
    Epoch(u64),
    Transaction(Transaction),
    Effects(Transaction),
    ExecutionResult(Transaction),
    Address(String),
    Connection(Items, Page),
    Edge(Items, u64),
}

#[derive(Clone, Copy)]
pub(super) struct Transaction {
    digest: Digest,
    /// Set once the node has it.
    checkpoint: Option<u64>,
}

/// What a connection lists.
#[derive(Clone, Copy)]
pub(super) enum Items {
    Checkpoints,
    TransactionsOf(u64),
}

type Found = Result<Resolved<Object>, Value>;

impl Resolver for Node<'_> {
    type Object = Object;

    fn schema(&self) -> Option<&'static Valid<Schema>> {
        Some(&SCHEMA)
    }

    fn root(&mut self, field: Field) -> Found {
        let checkpoint = |key: Input| Ok(self.checkpoint(uint53(key)?));
        let epoch = |key: Input| Ok(self.epoch(uint53(key)?));
        let transaction = |key: Input| Ok(self.transaction(scalars::digest(key)?).map(Object::Transaction));
        let effects = |key: Input| Ok(self.transaction(scalars::digest(key)?).map(Object::Effects));
        let tip = self.view.tip.height;
        Ok(Resolved::or_null(match field.name() {
            "chainIdentifier" => return Ok(Resolved::json(self.chain_id)),
            "serviceConfig" => Some(Object::ServiceConfig),
            "checkpoint" => match (field.argument("sequenceNumber").given(), field.argument("digest").given()) {
                (None, None) => Some(Object::Checkpoint(tip)),
                (Some(number), None) => checkpoint(number)?,
                (None, Some(digest)) => self.find(scalars::digest(digest)?).and_then(|found| self.checkpoint(found)),
                _ => return Err(bad_input("Give at most one of 'sequenceNumber' and 'digest'")),
            },
            "checkpoints" => Some(self.checkpoints(0..u64::MAX, field)?),
            "epoch" => field.argument("epochId").given().map_or(Ok(self.epoch(tip / EPOCH_LENGTH)), epoch)?,
            "transaction" => transaction(field.argument("digest"))?,
            "transactionEffects" => effects(field.argument("digest"))?,
            "multiGetCheckpoints" => return multi_get(field, checkpoint),
            "multiGetEpochs" => return multi_get(field, epoch),
            "multiGetTransactions" => return multi_get(field, transaction),
            "multiGetTransactionEffects" => return multi_get(field, effects),
            "address" => Some(self.address(field)?),
            "executeTransaction" => Some(self.execute(field)?),
            _ => None,
        }))
    }

    fn field(&mut self, object: &Object, field: Field) -> Found {
        let view = self.view;
        let (tip, time) = (view.tip.height, |height| Resolved::Time(view.track.timestamp_ms(height)));
        let (of, null) = (Resolved::Object, || Resolved::or_null(None));
        Ok(match (object, field.name()) {
            (_, "__typename") => Resolved::json(object.type_name()),

            (Object::ServiceConfig, "availableRange") => of(Object::AvailableRange),
            (Object::ServiceConfig, "defaultPageSize") => Resolved::json(DEFAULT_PAGE),
            (Object::ServiceConfig, "maxPageSize") => Resolved::json(MAX_PAGE),
            (Object::ServiceConfig, "maxMultiGetSize") => Resolved::json(MAX_MULTI_GET),
            (Object::AvailableRange, "first") => of(Object::Checkpoint(view.earliest().min(tip))),
            (Object::AvailableRange, "last") => of(Object::Checkpoint(tip)),

            (&Object::Checkpoint(number), name) => match name {
                "sequenceNumber" => Resolved::json(number),
                "digest" => self.digest(number),
                "contentDigest" => Resolved::Base58(view.track.hash("contents", view.id(number), 0)),
                "previousCheckpointDigest" => number.checked_sub(1).map_or_else(null, |before| self.digest(before)),
                "timestamp" => time(number),
                "epoch" => of(Object::Epoch(number / EPOCH_LENGTH)),
                "networkTotalTransactions" => {
                    Resolved::json(number + 1 + self.ledger.count_below(view, number + 1) as u64)
                }
                "transactions" if self.has_transactions(number) => {
                    let count = 1 + self.ledger.within(view, number).len() as u64;
                    of(Object::Connection(Items::TransactionsOf(number), Page::of(0..count, field)?))
                }
                _ => null(),
            },

            (&Object::Epoch(id), name) => {
                let Range { start, end } = checkpoints_of(id);
                match name {
                    "epochId" => Resolved::json(id),
                    "referenceGasPrice" => Resolved::json("1000"),
                    "startTimestamp" => time(start),
                    "endTimestamp" if end <= tip => time(end),
                    "totalCheckpoints" => Resolved::json(end.min(tip + 1) - start),
                    "checkpoints" => of(self.checkpoints(start..end, field)?),
                    _ => null(),
                }
            }

            (Object::Transaction(sent) | Object::Effects(sent), "digest") => Resolved::Base58(sent.digest),
            (Object::Transaction(sent) | Object::ExecutionResult(sent), "effects") => of(Object::Effects(*sent)),
            (Object::Transaction(sent), "transactionBcs") => {
                Resolved::json(self.ledger.executed.get(&sent.digest).map(|sent| BASE64_STANDARD.encode(&sent.bcs)))
            }
            (Object::Effects(_), "status") => Resolved::json("SUCCESS"),
            (Object::Effects(sent), "transaction") => of(Object::Transaction(*sent)),
            (Object::Effects(sent), "checkpoint") => Resolved::or_null(sent.checkpoint.map(Object::Checkpoint)),
            (Object::Effects(sent), "timestamp") => sent.checkpoint.map_or_else(null, time),
            (Object::Effects(sent), "epoch") => of(Object::Epoch(sent.checkpoint.unwrap_or(tip) / EPOCH_LENGTH)),

            (Object::Address(address), "address") => Resolved::json(address.as_str()),
            (Object::Address(_), "balance") => {
                let coin = json!({ "__typename": "MoveType", "repr": scalars::move_type(field.argument("coinType"))? });
                Resolved::Json(json!({ "__typename": "Balance", "coinType": coin, "totalBalance": "0" }))
            }

            (Object::Connection(_, page), "pageInfo") => Resolved::Json(page.info()),
            (&Object::Connection(items, ref page), list @ ("nodes" | "edges")) => {
                let present = page.positions.clone().filter_map(|at| Some((at, self.item(items, at)?)));
                let listed = present.map(|(at, node)| of(if list == "nodes" { node } else { Object::Edge(items, at) }));
                Resolved::List(listed.collect())
            }
            (&Object::Edge(_, at), "cursor") => Resolved::json(cursor(at)),
            (&Object::Edge(items, at), "node") => Resolved::or_null(self.item(items, at)),
            _ => null(),
        })
    }
}

impl Object {
    fn type_name(&self) -> &'static str {
        match self {
            Self::ServiceConfig => "ServiceConfig",
            Self::AvailableRange => "AvailableRange",
            Self::Checkpoint(_) => "Checkpoint",
            Self::Epoch(_) => "Epoch",
            Self::Transaction(_) => "Transaction",
            Self::Effects(_) => "TransactionEffects",
            Self::ExecutionResult(_) => "ExecutionResult",
            Self::Address(_) => "Address",
            Self::Connection(Items::Checkpoints, _) => "CheckpointConnection",
            Self::Connection(Items::TransactionsOf(_), _) => "TransactionConnection",
            Self::Edge(Items::Checkpoints, _) => "CheckpointEdge",
            Self::Edge(Items::TransactionsOf(_), _) => "TransactionEdge",
        }
    }
}

fn checkpoints_of(epoch: u64) -> Range<u64> {
    epoch.saturating_mul(EPOCH_LENGTH)..(epoch + 1).saturating_mul(EPOCH_LENGTH)
}

fn multi_get(field: Field, get: impl Fn(Input) -> Result<Option<Object>, Value>) -> Found {
    let keys = field.argument("keys").items(MAX_MULTI_GET + 1);
    if keys.len() > MAX_MULTI_GET {
        return Err(bad_input(format!("Too many keys: a multi-get takes at most {MAX_MULTI_GET}")));
    }
    keys.into_iter().map(|key| get(key).map(Resolved::or_null)).collect::<Result<_, _>>().map(Resolved::List)
}

impl Node<'_> {
    /// Turns a block's hash into its digest at this provider, and back.
    fn salted(&self, hash: Digest) -> Digest {
        let salt = &self.view.quirks::<Quirks>().digest_salt;
        if salt.is_empty() {
            return hash;
        }
        self.view.blame("digest_salt");
        let mask = blake2b(&[salt.as_bytes()]);
        std::array::from_fn(|at| hash[at] ^ mask[at])
    }

    fn digest(&self, checkpoint: u64) -> Resolved<Object> {
        if checkpoint == 0 {
            Resolved::json(self.chain_id)
        } else {
            Resolved::Base58(self.salted(self.view.hash(checkpoint)))
        }
    }

    fn find(&self, digest: Digest) -> Option<u64> {
        if from_base58(self.chain_id) == Some(digest) { Some(0) } else { self.view.find(&self.salted(digest)) }
    }

    fn checkpoint(&self, number: u64) -> Option<Object> {
        (self.view.has_block(number) && self.view.has_stored(number)).then_some(Object::Checkpoint(number))
    }

    fn checkpoints(&self, within: Range<u64>, field: Field) -> Result<Object, Value> {
        let bound = |name| optional(field.argument("filter").field(name), uint53);
        let stored = (self.view.tip.height + 1).saturating_sub(self.view.settings.sight.store_lag_blocks);
        let bounds = [
            Some(self.view.earliest()..stored),
            bound("afterCheckpoint")?.map(|after| after + 1..u64::MAX),
            bound("beforeCheckpoint")?.map(|before| 0..before),
            bound("atCheckpoint")?.map(|at| at..at + 1),
            bound("atEpoch")?.map(checkpoints_of),
        ];
        let all = bounds.into_iter().flatten().fold(within, |all, to| all.start.max(to.start)..all.end.min(to.end));
        Ok(Object::Connection(Items::Checkpoints, Page::of(all, field)?))
    }

    fn epoch(&self, id: u64) -> Option<Object> {
        (id <= self.view.tip.height / EPOCH_LENGTH).then_some(Object::Epoch(id))
    }

    fn has_transactions(&self, checkpoint: u64) -> bool {
        self.checkpoint(checkpoint).is_some() && self.view.has_indexed(checkpoint)
    }

    fn item(&self, items: Items, at: u64) -> Option<Object> {
        let Items::TransactionsOf(number) = items else { return self.checkpoint(at) };
        let digest = match at.checked_sub(1) {
            None => self.view.track.hash("transaction", self.view.id(number), 0),
            Some(sent) => {
                *self.ledger.executed.get_index(self.ledger.count_below(self.view, number) + sent as usize)?.0
            }
        };
        Some(Object::Transaction(Transaction { digest, checkpoint: Some(number) }))
    }

    /// The node that took a transaction finds it at once, and every other with its checkpoint.
    fn transaction(&self, digest: Digest) -> Option<Transaction> {
        let view = self.view;
        let held = |number| self.has_transactions(number).then_some(Transaction { digest, checkpoint: Some(number) });
        let Some(sent) = self.ledger.executed.get(&digest) else {
            let (block, _) = view.track.locate("transaction", &digest)?;
            return held(block.height).filter(|_| view.tip.lineage.contains(block));
        };
        if view.now - sent.at < view.quirks::<Quirks>().transaction_index_lag_ms {
            view.blame("transaction_index_lag_ms");
            None
        } else if sent.checkpoint <= view.tip.height && view.id(sent.checkpoint).branch == 0 {
            held(sent.checkpoint)
        } else {
            (sent.node == view.node && view.has_indexed(view.tip.height))
                .then_some(Transaction { digest, checkpoint: None })
        }
    }

    fn address(&self, field: Field) -> Result<Object, Value> {
        let address = scalars::address(field.argument("address").text())?;
        match optional(field.argument("atCheckpoint"), uint53)? {
            Some(at) if at > self.view.tip.height => Err(bad_input(format!("Checkpoint {at} is in the future"))),
            Some(at) if !self.view.has_state(at) => {
                Err(error("Request is outside consistent range", "FEATURE_UNAVAILABLE"))
            }
            _ => Ok(Object::Address(address)),
        }
    }

    fn execute(&mut self, field: Field) -> Result<Object, Value> {
        let bcs = scalars::transaction_bytes(field.argument("transactionDataBcs"))?;
        let (digest, fate) = (transaction_digest(&bcs), Fate::of(self.view));
        if let Some(at) = fate.reaches_chain {
            self.ledger.submit(self.view, digest, bcs, at);
        }
        let executed = Object::ExecutionResult(Transaction { digest, checkpoint: None });
        fate.acknowledged.then_some(executed).ok_or_else(|| stub("REQUEST_TIMEOUT"))
    }
}
