//! Derives blocks. A coinbase makes a few payouts, and each is spent by a seeded payment as soon as it matures.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bitcoin::block::{Header, Version};
use bitcoin::constants::{ChainHash, genesis_block};
use bitcoin::hashes::Hash;
use bitcoin::script::Builder;
use bitcoin::{
    Amount, Block, BlockHash, CompactTarget, Network, OutPoint, PubkeyHash, ScriptBuf, ScriptHash, Sequence, Target,
    Transaction, TxIn, TxMerkleNode, TxOut, Txid, WPubkeyHash, WScriptHash, Witness, absolute, transaction,
};
use chainsim_engine::chain::{BlockId, View};
use chainsim_engine::chance::Stream;
use indexmap::IndexMap;
use rand::{RngExt, SeedableRng};

/// A coinbase can be spent this many blocks later.
pub(super) const MATURITY: u64 = 100;
const HALVING: u64 = 210_000;
/// Payouts end when halvings have made them smaller than this.
const LEAST_PAYOUT: u64 = 100_000;
/// The main network's at height 850,000.
const BITS: u32 = 0x1703_5d25;
/// How many seeded transactions are sure to be found by their id alone: those served most recently.
const REMEMBERED: usize = 100_000;

pub(super) struct Blocks {
    pub network: Network,
    pub per_block: u32,
    /// The blocks that hold sent transactions: their coinbase, then those.
    filled: BTreeMap<BlockId, Vec<Transaction>>,
    /// A real txid cannot hold its place as a block hash does, so places are noted as they are served: newer, older.
    places: [IndexMap<Txid, Seeded>; 2],
}

/// All that it takes to derive a seeded transaction again.
#[derive(Clone, Copy)]
struct Seeded {
    block: BlockId,
    index: u32,
    /// What its first input spends from.
    funding: Txid,
}

/// Ten zero bytes, which meet the target; eleven that look random; and the height and branch, masked by those.
pub(crate) fn block_hash(view: &View, network: Network, height: u64) -> BlockHash {
    if height == 0 { genesis_hash(network) } else { derived_hash(view, view.id(height)) }
}

fn genesis_hash(network: Network) -> BlockHash {
    BlockHash::from_byte_array(ChainHash::using_genesis_block(network).to_bytes())
}

fn derived_hash(view: &View, block: BlockId) -> BlockHash {
    let mask = view.track.hash("block", block, 0);
    let place = (u128::from(block.height) << 32 | u128::from(block.branch)).to_le_bytes();
    BlockHash::from_byte_array(std::array::from_fn(|at| match at {
        0..11 => mask[at] ^ place[at],
        11..22 => mask[at - 11],
        _ => 0,
    }))
}

/// The block that [`block_hash`] gave this hash, if it did.
pub(super) fn locate(view: &View, network: Network, hash: BlockHash) -> Option<BlockId> {
    if hash == genesis_hash(network) {
        return Some(view.id(0));
    }
    let place = u128::from_le_bytes(std::array::from_fn(|at| if at < 11 { hash[at] ^ hash[at + 11] } else { 0 }));
    let block = BlockId { height: (place >> 32) as u64, branch: place as u32 };
    (block.height > 0 && derived_hash(view, block) == hash).then_some(block)
}

fn target() -> Target {
    Target::from_compact(CompactTarget::from_consensus(BITS))
}

pub(super) fn difficulty() -> f64 {
    target().difficulty_float()
}

pub(super) fn hashes_per_second() -> f64 {
    difficulty() * 2f64.powi(32) / 600.0
}

pub(super) fn chain_work(height: u64) -> String {
    static EACH: LazyLock<u128> = LazyLock::new(|| {
        let work = target().to_work().to_le_bytes();
        u128::from_le_bytes(std::array::from_fn(|at| work[at]))
    });
    const_hex::encode([[0; 16], EACH.saturating_mul(u128::from(height) + 1).to_be_bytes()].as_flattened())
}

pub(super) fn subsidy(height: u64) -> u64 {
    5_000_000_000 >> (height / HALVING).min(63)
}

/// All that the blocks after the genesis block, up to this one, have minted.
pub(super) fn supply(height: u64) -> u64 {
    let minted = |era| subsidy(era * HALVING) * (height + 1).saturating_sub(era * HALVING).min(HALVING);
    (0..64).map(minted).sum::<u64>() - subsidy(0)
}

/// A script that pays to nobody's key, of one of the usual kinds.
pub(super) fn some_script(key: [u8; 32]) -> ScriptBuf {
    match key[0] % 4 {
        0 => ScriptBuf::new_p2pkh(&PubkeyHash::hash(&key)),
        1 => ScriptBuf::new_p2sh(&ScriptHash::hash(&key)),
        2 => ScriptBuf::new_p2wsh(&WScriptHash::hash(&key)),
        _ => ScriptBuf::new_p2wpkh(&WPubkeyHash::hash(&key)),
    }
}

pub(super) fn transaction(input: Vec<TxIn>, output: Vec<TxOut>) -> Transaction {
    Transaction { version: transaction::Version::TWO, lock_time: absolute::LockTime::ZERO, input, output }
}

fn payee(view: &View, height: u64, payout: u32) -> [u8; 33] {
    let key = view.track.hash("payee", view.id(height), payout);
    std::array::from_fn(|at| if at == 0 { 2 } else { key[at - 1] })
}

fn payment_fee(view: &View, height: u64, index: u32) -> u64 {
    500 + 20 * u64::from(view.track.hash("fee", view.id(height), index)[0])
}

impl Blocks {
    pub fn new(network: Network, per_block: u32) -> Self {
        Self { network, per_block, filled: BTreeMap::new(), places: Default::default() }
    }

    fn payout(&self, height: u64) -> u64 {
        (subsidy(height) / 2).checked_div(self.per_block.into()).unwrap_or(0)
    }

    /// How many payouts a coinbase makes. They follow its first output.
    pub fn payouts(&self, height: u64) -> u32 {
        if height > 0 && self.payout(height) >= LEAST_PAYOUT { self.per_block } else { 0 }
    }

    /// How many seeded payments a block holds. They follow its coinbase.
    pub fn payments(&self, height: u64) -> u32 {
        self.payouts(height.saturating_sub(MATURITY))
    }

    /// How many payouts the coinbases up to a height have made.
    pub fn payouts_up_to(&self, height: u64) -> u64 {
        let eras = (0..64).take_while(|era| self.payouts(era * HALVING + 1) > 0).count() as u64;
        height.min((eras * HALVING).saturating_sub(1)) * u64::from(self.per_block)
    }

    /// The sent transactions of the view's chain, up to a height.
    pub fn sent_up_to(&self, view: &View, height: u64) -> impl Iterator<Item = &Transaction> {
        let held = move |block: &BlockId| block.height <= height && view.tip.lineage.contains(*block);
        view.look_through(self.filled.len() as u64);
        self.filled.iter().filter(move |(block, _)| held(block)).flat_map(|(_, transactions)| &transactions[1..])
    }

    /// The sent transactions of every block above a height, on any branch.
    pub fn sent_above(&self, height: u64) -> impl Iterator<Item = &Transaction> {
        self.filled.range(BlockId { height: height + 1, branch: 0 }..).flat_map(|(_, transactions)| &transactions[1..])
    }

    pub fn transactions_up_to(&self, view: &View, height: u64) -> u64 {
        height + 1 + self.payouts_up_to(height.saturating_sub(MATURITY)) + self.sent_up_to(view, height).count() as u64
    }

    pub fn time(&self, view: &View, height: u64) -> u32 {
        const MAIN_GENESIS: u64 = 1_231_006_505;
        match height {
            0 => genesis_block(self.network).header.time,
            _ => (view.track.timestamp_ms(height) / 1000).max(MAIN_GENESIS + height).try_into().unwrap_or(u32::MAX),
        }
    }

    /// The median of the last eleven times, which only rise.
    pub fn median_time(&self, view: &View, height: u64) -> u32 {
        self.time(view, height - height.min(10) / 2)
    }

    pub fn coinbase(&self, view: &View, height: u64) -> Transaction {
        // It takes the fee of each seeded payment in its block, and funds each of a later block.
        view.look_through((self.payments(height) + self.payouts(height)).into());
        match self.filled.get(&view.id(height)) {
            Some(transactions) => transactions[0].clone(),
            None if height == 0 => genesis_block(self.network).txdata.remove(0),
            None => self.new_coinbase(view, height, 0),
        }
    }

    fn new_coinbase(&self, view: &View, height: u64, sent_fees: u64) -> Transaction {
        let miner = view.track.hash("miner", view.id(height), 0);
        let script_sig = Builder::new().push_int(height as i64).push_slice(miner).into_script();
        let fees = sent_fees + (1..=self.payments(height)).map(|index| payment_fee(view, height, index)).sum::<u64>();
        let (payout, payouts) = (self.payout(height), self.payouts(height));
        let value = Amount::from_sat(subsidy(height) + fees - payout * u64::from(payouts));
        let mut outputs = vec![TxOut { value, script_pubkey: some_script(miner) }];
        outputs.extend((1..=payouts).map(|index| TxOut {
            value: Amount::from_sat(payout),
            script_pubkey: ScriptBuf::new_p2pkh(&PubkeyHash::hash(&payee(view, height, index))),
        }));
        transaction(vec![TxIn { script_sig, ..TxIn::default() }], outputs)
    }

    /// The id of a coinbase, which can be looked up from now on.
    pub fn coinbase_id(&mut self, view: &View, height: u64) -> Txid {
        self.identify(&self.coinbase(view, height), view.id(height), 0)
    }

    fn payment(&self, view: &View, height: u64, index: u32, funding: Txid) -> Transaction {
        let mut chance = Stream::from_seed(view.track.hash("payment", view.id(height), index));
        // A signature in DER, with its sighash type: well formed, and of no key.
        let mut signature: [u8; 71] = std::array::from_fn(|_| chance.random_range(1..0x80));
        signature[..4].copy_from_slice(&[0x30, 68, 2, 32]);
        signature[36..38].copy_from_slice(&[2, 32]);
        signature[70] = 1;
        let key = payee(view, height - MATURITY, index);
        let input = TxIn {
            previous_output: OutPoint::new(funding, index),
            script_sig: Builder::new().push_slice(signature).push_slice(key).into_script(),
            sequence: Sequence::ENABLE_RBF_NO_LOCKTIME,
            witness: Witness::new(),
        };
        let total = self.payout(height - MATURITY) - payment_fee(view, height, index);
        let paid = chance.random_range(total / 10..total / 2);
        let output = |sats| TxOut { value: Amount::from_sat(sats), script_pubkey: some_script(chance.random()) };
        transaction(vec![input], [paid, total - paid].map(output).into())
    }

    fn payments_of(&mut self, view: &View, height: u64) -> Vec<Transaction> {
        match self.payments(height) {
            0 => Vec::new(),
            count => {
                let funding = self.coinbase_id(view, height - MATURITY);
                (1..=count).map(|index| self.payment(view, height, index, funding)).collect()
            }
        }
    }

    /// What a seeded payment spends.
    pub fn payment_source(&self, view: &View, height: u64, index: u32) -> TxOut {
        let script_pubkey = ScriptBuf::new_p2pkh(&PubkeyHash::hash(&payee(view, height - MATURITY, index)));
        TxOut { value: Amount::from_sat(self.payout(height - MATURITY)), script_pubkey }
    }

    /// A block, and the ids of its transactions.
    pub fn block(&mut self, view: &View, height: u64) -> (Block, Vec<Txid>) {
        if height == 0 {
            let genesis = genesis_block(self.network);
            let txid = genesis.txdata[0].compute_txid();
            return (genesis, vec![txid]);
        }
        let id = view.id(height);
        let mut txdata = vec![self.coinbase(view, height)];
        txdata.extend(self.payments_of(view, height));
        let mut txids: Vec<_> =
            txdata.iter().zip(0..).map(|(seeded, index)| self.identify(seeded, id, index)).collect();
        let sent = self.filled.get(&id).map_or(&[][..], |transactions| &transactions[1..]);
        txdata.extend_from_slice(sent);
        txids.extend(sent.iter().map(Transaction::compute_txid));
        let root = bitcoin::merkle_tree::calculate_root(txids.iter().copied()).expect("a block has a coinbase");
        let header = Header {
            version: Version::NO_SOFT_FORK_SIGNALLING,
            prev_blockhash: block_hash(view, self.network, height - 1),
            merkle_root: TxMerkleNode::from_raw_hash(root.to_raw_hash()),
            time: self.time(view, height),
            bits: CompactTarget::from_consensus(BITS),
            nonce: view.track.stream("nonce", id).random(),
        };
        (Block { header, txdata }, txids)
    }

    /// Puts sent transactions in a new block, whose coinbase takes their fees and commits to their witnesses.
    pub fn fill(&mut self, view: &View, height: u64, sent: Vec<Transaction>, fees: u64) {
        const RESERVED: [u8; 32] = [0; 32];
        let (mut block, _) = self.block(view, height);
        block.txdata.extend(sent.iter().cloned());
        let root = block.witness_root().expect("a block has a coinbase");
        let commitment = Block::compute_witness_commitment(&root, &RESERVED);
        let script = [&[0x6a, 36, 0xaa, 0x21, 0xa9, 0xed], commitment.as_byte_array().as_slice()].concat();
        let mut coinbase = self.new_coinbase(view, height, fees);
        coinbase.input[0].witness.push(RESERVED);
        coinbase.output.push(TxOut { value: Amount::ZERO, script_pubkey: script.into() });
        self.filled.insert(view.id(height), [vec![coinbase], sent].concat());
    }

    /// The id of a seeded transaction, which can be looked up from now on.
    fn identify(&mut self, seeded: &Transaction, block: BlockId, index: u32) -> Txid {
        if self.places[0].len() >= REMEMBERED {
            self.places[1] = std::mem::take(&mut self.places[0]);
        }
        let txid = seeded.compute_txid();
        self.places[0].insert(txid, Seeded { block, index, funding: seeded.input[0].previous_output.txid });
        txid
    }

    /// A coinbase or seeded payment of the view's chain, and its height.
    pub fn find(&self, view: &View, txid: Txid) -> Option<(Transaction, u64)> {
        let seeded = self.places.iter().find_map(|places| places.get(&txid));
        let Seeded { block, index, funding } = *seeded.filter(|seeded| view.tip.holds(seeded.block))?;
        let found = match index {
            0 => self.coinbase(view, block.height),
            _ => self.payment(view, block.height, index, funding),
        };
        // A coinbase changes when its block is filled.
        (found.compute_txid() == txid).then_some((found, block.height))
    }
}
