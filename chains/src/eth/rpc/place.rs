//! How a call names a block, and what a node's view makes of that name.

use std::sync::Arc;

use alloy_primitives::B256;
use chainsim_engine::chain::{Failure, MAX_HEIGHT, Tip};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Node;
use crate::eth::block::Block;
use crate::eth::hex::{FromHex, Hex};
use crate::eth::ledger::State;
use crate::eth::{FINALIZED_DEPTH, SAFE_DEPTH, refused};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    Number(u64),
    Earliest,
    Finalized,
    Safe,
    Latest,
    Pending,
}

impl FromHex for Tag {
    fn from_hex(text: &str) -> Result<Self, String> {
        Ok(match text {
            "earliest" => Self::Earliest,
            "finalized" => Self::Finalized,
            "safe" => Self::Safe,
            "latest" => Self::Latest,
            "pending" => Self::Pending,
            _ => match u64::from_hex(text)? {
                number if i64::try_from(number).is_ok() => Self::Number(number),
                _ => return Err("block number larger than int64".into()),
            },
        })
    }
}

/// A tag or a hash, as text or as the object of EIP-1898.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Tag(Tag),
    Hash { hash: B256, require_canonical: bool },
}

impl Place {
    pub fn hash(hash: B256) -> Self {
        Self::Hash { hash, require_canonical: false }
    }
}

impl<'de> Deserialize<'de> for Place {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase", expecting = "a block number, tag or hash")]
        struct Object {
            block_number: Option<Hex<Tag>>,
            block_hash: Option<Hex<B256>>,
            #[serde(default)]
            require_canonical: bool,
        }
        let place = match Value::deserialize(deserializer)? {
            Value::String(text) if text.len() == 66 => B256::from_hex(&text).map(Self::hash),
            Value::String(text) => Tag::from_hex(&text).map(Self::Tag),
            other => match Object::deserialize(&other).map_err(D::Error::custom)? {
                Object { block_number: Some(Hex(tag)), block_hash: None, .. } => Ok(Self::Tag(tag)),
                Object { block_number: None, block_hash: Some(Hex(hash)), require_canonical } => {
                    Ok(Self::Hash { hash, require_canonical })
                }
                _ => Err("specify one of blockHash and blockNumber".into()),
            },
        };
        place.map_err(D::Error::custom)
    }
}

pub fn pruned_history() -> Failure {
    Failure::new(4444, "pruned history unavailable")
}

impl Node<'_> {
    /// The height that a tag means to this node; for `pending`, the tip.
    pub(super) fn height(&self, tag: Tag) -> u64 {
        match tag {
            Tag::Number(number) => number,
            Tag::Earliest => {
                if self.view.earliest() > 0 {
                    self.view.blame("earliest_block");
                }
                self.view.earliest()
            }
            Tag::Finalized => self.view.settled(FINALIZED_DEPTH),
            Tag::Safe => self.view.settled(SAFE_DEPTH),
            Tag::Latest | Tag::Pending => self.view.tip.height,
        }
    }

    /// The node's chain up to a height.
    pub(super) fn up_to(&self, height: u64) -> Tip {
        Tip { height, lineage: self.view.tip.lineage.clone() }
    }

    /// Whether the node can serve the block at a height.
    pub(super) fn serves(&self, height: u64) -> bool {
        self.view.has_block(height) && self.view.has_stored(height)
    }

    /// The chain that ends in the block with this hash: the node's own, or one that it has seen orphaned.
    fn chain_to(&self, hash: B256) -> Option<Tip> {
        let view = self.view;
        let (block, _) = view.track.locate("block", &hash)?;
        if view.tip.lineage.contains(block) {
            return Some(self.up_to(block.height));
        }
        let is_older = block.branch < view.id(MAX_HEIGHT).branch;
        let is_orphan = !view.track.tip_at(view.now).lineage.contains(block);
        view.track.once_canonical(block, view.now).filter(|_| is_older && is_orphan)
    }

    /// The chain that ends at a place, if the node serves that block.
    pub(super) fn resolve(&self, place: Place) -> Result<Option<Tip>, Failure> {
        let tip = match place {
            Place::Tag(tag) => Some(self.up_to(self.height(tag))),
            Place::Hash { hash, require_canonical } => match self.chain_to(hash) {
                Some(tip) if require_canonical && !self.view.tip.lineage.contains(tip.id()) => {
                    return Err(refused("hash is not currently canonical"));
                }
                tip => tip,
            },
        };
        match tip {
            Some(tip) if self.serves(tip.height) => Ok(Some(tip)),
            Some(tip) if tip.height < self.view.earliest() && matches!(place, Place::Tag(_)) => Err(pruned_history()),
            _ => Ok(None),
        }
    }

    pub(super) fn block(&mut self, place: Place) -> Result<Option<Arc<Block>>, Failure> {
        if place == Place::Tag(Tag::Pending) {
            return Ok(Some(self.pending_block().into()));
        }
        Ok(self.resolve(place)?.map(|tip| self.eth.block(self.view, &tip.lineage, tip.height)))
    }

    /// The block at a height of the node's chain, whether or not it serves it.
    pub(super) fn block_at(&mut self, height: u64) -> Arc<Block> {
        self.eth.block(self.view, &self.view.tip.lineage, height)
    }

    /// Refuses a height whose state the node has pruned.
    pub(super) fn check_state(&self, height: u64) -> Result<(), Failure> {
        if self.view.has_state(height) {
            return Ok(());
        }
        let root = B256::from(self.view.track.hash("state", self.view.id(height), 0));
        Err(refused(format!("missing trie node {root:x} (path ) state {root} is not available, not found")))
    }

    pub(super) fn with_state<T>(&self, place: Place, read: impl FnOnce(&State) -> T) -> Result<T, Failure> {
        let tip = match place {
            // A node has its newest state even while it cannot serve the block.
            Place::Tag(Tag::Latest | Tag::Pending) => self.view.tip.clone(),
            Place::Tag(tag) => {
                self.check_state(self.height(tag))?;
                self.resolve(place)?.ok_or_else(|| refused("header not found"))?
            }
            Place::Hash { .. } => {
                let tip = self.resolve(place)?.ok_or_else(|| refused("header for hash not found"))?;
                self.check_state(tip.height)?;
                tip
            }
        };
        Ok(read(&self.eth.state(self.view.track, &tip)))
    }
}
