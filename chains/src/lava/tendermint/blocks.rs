//! Tendermint RPC's methods for blocks and headers.

use chainsim_engine::chain::{Answer, Failure, Payload};

use super::{Args, internal};
use crate::lava::Node;
use crate::lava::blocks::Proposer;
use crate::lava::encoding::Dialect::Comet;
use crate::lava::heights::Absent;
use crate::lava::wire::{Json, Wire};
use crate::writer::Writer;

fn reply(fields: impl FnOnce(&mut Json)) -> Payload {
    Writer::of_fields(|out| fields(&mut Json(out, Comet)))
}

impl Node<'_> {
    /// `None` for a method that is not one of these.
    pub(super) fn tendermint_blocks(&self, method: &str, args: &Args) -> Result<Option<Payload>, Failure> {
        let tip = self.view.tip.height;
        // A node answers null for a block that its store lacks.
        let stored = || match self.stored(args.integer("height")?) {
            Err(Absent::Missing) => Ok(None),
            stored => stored.map(Some).map_err(internal),
        };
        let found = |hash: Vec<u8>| {
            let height = self.view.find(&hash.try_into().ok()?);
            height.filter(|&height| height > 0 && self.view.has_stored(height))
        };
        let block = |height: Option<u64>| {
            reply(|out| match height {
                Some(height) => self.block(height).write(out),
                None => {
                    self.block_id(0).write(out, 1, "block_id");
                    out.0.key("block").value(());
                }
            })
        };
        let header = |height: Option<u64>| {
            reply(|out| match height {
                Some(height) => self.header(height).write(out, Proposer::Bytes),
                None => _ = out.0.key("header").value(()),
            })
        };
        let commit = |height| {
            reply(|out| {
                out.message(1, "signed_header", |out| {
                    self.header(height).write(out, Proposer::Bytes);
                    self.commit(height).write(out, 2, "commit");
                });
                out.0.key("canonical").value(height < tip);
            })
        };
        Ok(Some(match method {
            "block" => block(stored()?),
            "block_by_hash" => block(found(args.bytes("hash")?)),
            "header" => header(stored()?),
            "header_by_hash" => header(found(args.hex("hash")?)),
            "commit" => stored()?.map_or(Payload::NULL, commit),
            "blockchain" => self.blockchain(args.integer("minHeight")?, args.integer("maxHeight")?)?,
            "block_results" => match stored()?.filter(|&height| self.view.has_indexed(height)) {
                Some(height) => self.block_results(height),
                None => {
                    let asked = args.integer("height")?.unwrap_or(tip as i64);
                    return Err(internal(format!("could not find results for height #{asked}")));
                }
            },
            _ => return Ok(None),
        }))
    }

    /// The headers of at most 20 blocks, newest first.
    fn blockchain(&self, min: Option<i64>, max: Option<i64>) -> Answer {
        let tip = self.view.tip.height;
        let unsigned = |height: Option<i64>| u64::try_from(height.unwrap_or(0));
        let (Ok(min), Ok(max)) = (unsigned(min), unsigned(max)) else {
            return Err(internal("heights must be non-negative"));
        };
        let max = if max == 0 { tip } else { max.min(tip) };
        let min = min.max(self.lowest()).max(max.saturating_sub(19));
        if min > max {
            return Err(internal(format!("min height {min} can't be greater than max height {max}")));
        }
        let kept = (min..=max).rev().filter(|&height| self.view.has_block(height) && self.view.has_stored(height));
        let meta = |out: &mut Writer, height| {
            let txs = self.ledger.block(self.view, height);
            self.block_id(height).write(&mut Json(out, Comet), 1, "block_id");
            out.key("block_size").shown(900 + txs.iter().map(|mined| mined.tx.bytes.len()).sum::<usize>());
            self.header(height).write(&mut Json(out, Comet), Proposer::Bytes);
            out.key("num_txs").shown(txs.len());
        };
        Ok(Writer::of_fields(|out| out.key("last_height").shown(tip).key("block_metas").objects(kept, meta)))
    }
}
