//! Blocks, derived from their height and the transactions mined there.

use chainsim_proto::timestamp;

use super::Node;
use super::encoding::{Dialect, merkle_root};
use super::ledger::Mined;
use super::network::{Network, VALIDATORS, Validator};
use super::wire::Wire;

impl Node<'_> {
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

    pub(super) fn block_id(&self, height: u64) -> Id {
        Id((height > 0).then(|| (self.view.hash(height), self.derived("parts", height, 0))))
    }

    pub(super) fn header(&self, height: u64) -> Header<'_> {
        let parent = height.saturating_sub(1);
        let txs: Vec<_> = self.ledger.block(self.view, height).iter().map(|mined| mined.tx.hash).collect();
        self.view.look_through(txs.len() as u64);
        Header {
            network: self.network,
            height,
            unix_ms: self.view.track.timestamp_ms(height),
            parent: self.block_id(parent),
            commit_hash: self.derived("commit", parent, 0),
            data_hash: merkle_root(&txs),
            app_hash: self.app_hash(parent),
            results_hash: self.derived("results", parent, 0),
        }
    }

    pub(super) fn commit(&self, height: u64) -> Commit<'_> {
        let signature = |voter: usize| [0, 1].map(|half| self.derived("vote", height, 2 * voter as u32 + half));
        Commit {
            height,
            id: self.block_id(height),
            unix_ms: self.view.track.timestamp_ms(height),
            voters: if height > 0 { &self.network.validators } else { &[] },
            signatures: std::array::from_fn(signature),
        }
    }

    pub(super) fn block(&self, height: u64) -> Block<'_> {
        Block {
            id: self.block_id(height),
            header: self.header(height),
            txs: self.ledger.block(self.view, height),
            last_commit: self.commit(height.saturating_sub(1)),
        }
    }
}

/// A block's hash, and that of its parts. Height 0 has neither.
pub struct Id(Option<([u8; 32], [u8; 32])>);

pub struct Header<'a> {
    network: &'a Network,
    height: u64,
    unix_ms: u64,
    parent: Id,
    commit_hash: [u8; 32],
    data_hash: [u8; 32],
    app_hash: [u8; 32],
    results_hash: [u8; 32],
}

/// The votes for a block.
pub struct Commit<'a> {
    height: u64,
    id: Id,
    unix_ms: u64,
    voters: &'a [Validator],
    signatures: [[[u8; 32]; 2]; VALIDATORS],
}

pub struct Block<'a> {
    id: Id,
    header: Header<'a>,
    txs: &'a [Mined],
    last_commit: Commit<'a>,
}

/// How a header names its proposer.
#[derive(Clone, Copy)]
pub enum Proposer {
    Bytes,
    Bech32,
}

impl Id {
    pub fn write(&self, out: &mut impl Wire, number: u32, name: &str) {
        let (hash, parts): (&[u8], &[u8]) = self.0.as_ref().map_or((&[], &[]), |(hash, parts)| (hash, parts));
        out.message(number, name, |out| {
            out.hash(1, "hash", hash);
            out.message(2, if out.dialect() == Dialect::Sdk { "part_set_header" } else { "parts" }, |out| {
                out.int32(1, "total", self.0.is_some().into());
                out.hash(2, "hash", parts);
            });
        });
    }
}

impl Header<'_> {
    pub fn write(&self, out: &mut impl Wire, form: Proposer) {
        let (network, proposer) = (self.network, self.network.proposer(self.height));
        out.message(1, "header", |out| {
            out.message(1, "version", |out| {
                out.int64(1, "block", 11);
                if out.dialect() == Dialect::Sdk {
                    out.int64(2, "app", 0);
                }
            });
            out.text(2, "chain_id", &network.chain_id);
            out.int64(3, "height", self.height);
            out.time(4, "time", self.unix_ms);
            self.parent.write(out, 5, "last_block_id");
            out.hash(6, "last_commit_hash", &self.commit_hash);
            out.hash(7, "data_hash", &self.data_hash);
            out.hash(8, "validators_hash", &network.validators_hash);
            out.hash(9, "next_validators_hash", &network.validators_hash);
            out.hash(10, "consensus_hash", &network.consensus_hash);
            out.hash(11, "app_hash", &self.app_hash);
            out.hash(12, "last_results_hash", &self.results_hash);
            out.hash(13, "evidence_hash", &merkle_root(&[]));
            match form {
                Proposer::Bytes => out.hash(14, "proposer_address", &proposer.address),
                Proposer::Bech32 => out.text(14, "proposer_address", &proposer.consensus_address),
            }
        });
    }
}

impl Commit<'_> {
    pub fn write(&self, out: &mut impl Wire, number: u32, name: &str) {
        out.message(number, name, |out| {
            out.int64(1, "height", self.height);
            out.int32(2, "round", 0);
            self.id.write(out, 3, "block_id");
            out.repeated("signatures", |out| {
                for (voter, signature) in self.voters.iter().zip(&self.signatures) {
                    out.message(4, "", |out| {
                        out.variant(1, "block_id_flag", 2, "BLOCK_ID_FLAG_COMMIT");
                        out.hash(2, "validator_address", &voter.address);
                        out.time(3, "timestamp", self.unix_ms);
                        out.bytes(4, "signature", signature.as_flattened());
                    });
                }
            });
        });
    }
}

impl Block<'_> {
    /// `block_id` and `block`, and for the SDK `sdk_block`.
    pub fn write(&self, out: &mut impl Wire) {
        self.id.write(out, 1, "block_id");
        out.message(2, "block", |out| self.write_body(out, Proposer::Bytes));
        if out.dialect() == Dialect::Sdk {
            out.message(3, "sdk_block", |out| self.write_body(out, Proposer::Bech32));
        }
    }

    fn write_body(&self, out: &mut impl Wire, form: Proposer) {
        self.header.write(out, form);
        out.message(2, "data", |out| {
            out.repeated("txs", |out| self.txs.iter().for_each(|mined| out.bytes(1, "", &mined.tx.bytes)));
        });
        out.message(3, "evidence", |out| out.repeated("evidence", |_| {}));
        self.last_commit.write(out, 4, "last_commit");
    }
}
