//! Blocks, derived from their height and the transactions mined there.

use chainsim_proto::timestamp;
use serde_json::{Value, json};

use super::Node;
use super::encoding::{Dialect, base64, merkle_root};

/// Why a node cannot serve a height.
pub enum Absent {
    NotPositive(i64),
    Above {
        asked: u64,
        newest: u64,
    },
    Pruned {
        asked: u64,
        lowest: u64,
    },
    /// Its block store has a gap there.
    Missing,
}

impl std::fmt::Display for Absent {
    /// In CometBFT's words.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NotPositive(asked) => write!(f, "height must be greater than 0, but got {asked}"),
            Self::Above { asked, newest } => {
                write!(f, "height {asked} must be less than or equal to the current blockchain height {newest}")
            }
            Self::Pruned { asked, lowest } => write!(f, "height {asked} is not available, lowest height is {lowest}"),
            Self::Missing => write!(f, "nil Block"),
        }
    }
}

impl Node<'_> {
    pub(super) fn lowest(&self) -> u64 {
        self.view.earliest().min(self.view.tip.height).max(1)
    }

    /// The height asked for, if the node has that block; or else its tip, which it always announces.
    pub(super) fn stored(&self, asked: Option<i64>) -> Result<u64, Absent> {
        let (view, tip) = (self.view, self.view.tip.height);
        let asked = match asked {
            None if tip > 0 => return Ok(tip),
            Some(asked) if asked > 0 => asked as u64,
            _ => return Err(Absent::NotPositive(asked.unwrap_or(0))),
        };
        if asked > tip || !view.has_stored(asked) {
            Err(Absent::Above { asked, newest: tip.saturating_sub(view.settings.sight.store_lag_blocks) })
        } else if view.has_block(asked) {
            Ok(asked)
        } else if asked < view.earliest() {
            Err(Absent::Pruned { asked, lowest: view.earliest() })
        } else {
            Err(Absent::Missing)
        }
    }

    pub(super) fn time(&self, height: u64) -> String {
        timestamp(self.view.track.timestamp_ms(height))
    }

    fn derived(&self, kind: &str, height: u64, index: u32) -> [u8; 32] {
        self.view.track.hash(kind, self.view.id(height), index)
    }

    /// The hash of the state that a block leaves, which the next block's header holds.
    pub(super) fn app_hash(&self, height: u64) -> [u8; 32] {
        self.derived("app", height, 0)
    }

    /// Height 0 gives the empty id.
    pub(super) fn block_id(&self, height: u64, dialect: Dialect) -> Value {
        let written = |hash: [u8; 32]| if height > 0 { dialect.hash(&hash) } else { String::new() };
        let parts = if dialect == Dialect::Sdk { "part_set_header" } else { "parts" };
        json!({
            "hash": written(self.view.hash(height)),
            parts: { "total": height.min(1), "hash": written(self.derived("parts", height, 0)) },
        })
    }

    pub(super) fn header(&self, height: u64, dialect: Dialect) -> Value {
        let parent = height.saturating_sub(1);
        let txs: Vec<_> = self.ledger.block(self.view, height).iter().map(|mined| mined.tx.hash).collect();
        let validators = dialect.hash(&self.network.constant("validators"));
        json!({
            "version": if dialect == Dialect::Sdk { json!({ "block": "11", "app": "0" }) } else { json!({ "block": "11" }) },
            "chain_id": self.network.chain_id,
            "height": height.to_string(),
            "time": self.time(height),
            "last_block_id": self.block_id(parent, dialect),
            "last_commit_hash": dialect.hash(&self.derived("commit", parent, 0)),
            "data_hash": dialect.hash(&merkle_root(&txs)),
            "validators_hash": validators,
            "next_validators_hash": validators,
            "consensus_hash": dialect.hash(&self.network.constant("consensus")),
            "app_hash": dialect.hash(&self.app_hash(parent)),
            "last_results_hash": dialect.hash(&self.derived("results", parent, 0)),
            "evidence_hash": dialect.hash(&merkle_root(&[])),
            "proposer_address": dialect.hash(&self.network.proposer(height).address),
        })
    }

    /// The votes for a block.
    pub(super) fn commit(&self, height: u64, dialect: Dialect) -> Value {
        let time = self.time(height);
        let voters = self.network.validators.iter().zip(0..).filter(|_| height > 0);
        let votes = voters.map(|(validator, index)| {
            let signature = [self.derived("vote", height, 2 * index), self.derived("vote", height, 2 * index + 1)];
            json!({
                "block_id_flag": if dialect == Dialect::Sdk { json!("BLOCK_ID_FLAG_COMMIT") } else { json!(2) },
                "validator_address": dialect.hash(&validator.address),
                "timestamp": time,
                "signature": base64(signature.as_flattened()),
            })
        });
        let (block_id, votes) = (self.block_id(height, dialect), votes.collect::<Value>());
        json!({ "height": height.to_string(), "round": 0, "block_id": block_id, "signatures": votes })
    }

    /// `block_id` and `block`.
    pub(super) fn block(&self, height: u64, dialect: Dialect) -> Value {
        let txs: Value = self.ledger.block(self.view, height).iter().map(|mined| base64(&mined.tx.bytes)).collect();
        let mut block = json!({ "header": null, "data": { "txs": txs }, "evidence": { "evidence": [] } });
        block["header"] = self.header(height, dialect);
        block["last_commit"] = self.commit(height.saturating_sub(1), dialect);
        Value::from_iter([("block_id", self.block_id(height, dialect)), ("block", block)])
    }
}
