//! What users sent: the mempool, the transactions mined, and the accounts that they changed.

use std::collections::BTreeMap;

use chainsim_engine::Millis;
use chainsim_engine::chain::{BlockId, Note, View};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::encoding::hex;
use super::events::{Event, Query};
use super::network::{Network, OPENING_BALANCE};
use super::tx::{Coin, MAX_TX_BYTES, MSG_SEND, Rejection, Signer, Tx, reject, written};
use crate::fate::{Fate, first_block_since};

const MAX_PENDING: usize = 5000;
const MAX_PENDING_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Ledger {
    mempool: Vec<Pending>,
    /// By rising height.
    mined: Vec<Mined>,
    by_hash: BTreeMap<[u8; 32], usize>,
    /// Each state that an account has had, oldest first.
    accounts: BTreeMap<String, Vec<(BlockId, Account)>>,
}

struct Pending {
    tx: Tx,
    /// Until then only `holder` has it.
    due: Millis,
    holder: (usize, usize),
}

pub struct Mined {
    pub tx: Tx,
    pub block: BlockId,
    pub index: usize,
    pub run: Run,
    /// `tx.hash` and `tx.height`, which queries know beside the events.
    place: Event,
}

/// What running a transaction gave.
pub struct Run {
    pub failure: Option<Rejection>,
    pub gas_used: u64,
    pub events: Vec<Event>,
}

#[derive(Clone)]
pub struct Account {
    pub balance: u128,
    pub sequence: u64,
    pub key: Value,
}

/// Why a node did not take a transaction.
pub enum Refused {
    /// By the application, in `CheckTx`.
    Checked(Rejection),
    /// By the mempool: the SDK's code for it, and CometBFT's words.
    Mempool(u32, String),
}

/// The accounts as of a node's block, with changes that are not yet committed.
struct Draft<'a> {
    ledger: &'a Ledger,
    network: &'a Network,
    view: &'a View<'a>,
    changed: IndexMap<String, Account>,
    events: Vec<Event>,
}

impl Ledger {
    pub fn account(&self, view: &View, address: &str, height: u64) -> Account {
        let states = self.accounts.get(address).map_or(&[][..], Vec::as_slice);
        let known = states.partition_point(|(block, _)| block.height <= height && view.tip.lineage.contains(*block));
        let opening = || Account { balance: OPENING_BALANCE, sequence: 0, key: Value::Null };
        states[..known].last().map_or_else(opening, |(_, account)| account.clone())
    }

    pub fn block(&self, view: &View, height: u64) -> &[Mined] {
        let from = &self.mined[self.mined.partition_point(|mined| mined.block.height < height)..];
        &from[..from.partition_point(|mined| mined.block == view.id(height))]
    }

    /// A transaction on the node's chain.
    pub fn mined(&self, view: &View, hash: &[u8]) -> Option<&Mined> {
        self.by_hash.get(hash).map(|&at| &self.mined[at]).filter(|mined| view.tip.holds(mined.block))
    }

    /// One that its index has too.
    pub fn find(&self, view: &View, hash: &[u8]) -> Option<&Mined> {
        self.mined(view, hash).filter(|mined| mined.is_indexed(view))
    }

    pub fn search(&self, view: &View, query: &Query) -> Vec<&Mined> {
        // Clients wait for a transaction by searching for its hash, and indexers search by height.
        let candidates = match (query.equality("tx", "hash"), query.equality("tx", "height")) {
            (Some(hash), _) => {
                let found = const_hex::decode(hash).ok().and_then(|hash| self.find(view, &hash));
                found.map_or(&[][..], std::slice::from_ref)
            }
            (None, Some(height)) => height.parse().map_or(&[][..], |height| self.block(view, height)),
            (None, None) => &self.mined,
        };
        view.look_through(candidates.len() as u64);
        let matches = |mined: &&Mined| query.matches(mined.events());
        candidates.iter().filter(matches).filter(|mined| mined.is_indexed(view)).collect()
    }

    pub fn has_pending(&self) -> bool {
        !self.mempool.is_empty()
    }

    fn heard<'a>(&'a self, view: &'a View) -> impl Iterator<Item = &'a Pending> {
        view.look_through(1 + self.mempool.len() as u64);
        self.mempool.iter().filter(|pending| pending.due <= view.now || pending.holder == view.node)
    }

    pub fn unconfirmed<'a>(&'a self, view: &'a View) -> impl Iterator<Item = &'a Tx> {
        self.heard(view).map(|pending| &pending.tx)
    }

    fn draft<'a>(&'a self, network: &'a Network, view: &'a View) -> Draft<'a> {
        Draft { ledger: self, network, view, changed: IndexMap::new(), events: Vec::new() }
    }

    /// The state in which a node checks `tx`: its signers' waiting transactions have paid and counted.
    fn check_state<'a>(&'a self, network: &'a Network, view: &'a View, tx: &Tx) -> Draft<'a> {
        let mut draft = self.draft(network, view);
        for Signer { address, .. } in &tx.signers {
            let account = draft.account(address);
            for earlier in self.unconfirmed(view) {
                let Some(at) = earlier.signers.iter().position(|signer| signer.address == *address) else { continue };
                account.sequence = account.sequence.max(earlier.signers[at].sequence + 1);
                let fee = earlier.fee.iter().filter(|_| at == 0).map(|coin| coin.amount).sum();
                account.balance = account.balance.saturating_sub(fee);
            }
        }
        draft
    }

    pub fn check(&self, network: &Network, view: &View, tx: &Tx) -> Result<(), Rejection> {
        let mut draft = self.check_state(network, view, tx);
        tx.check_fee(network)?;
        draft.ante(tx, view.tip.height)?;
        let mut signers = tx.signers.iter().enumerate();
        signers.try_for_each(|(index, signer)| tx.verify(network, index, &draft.account(&signer.address).key))
    }

    /// Runs a transaction with no gas limit and no signature check, and keeps nothing.
    pub fn simulate(&self, network: &Network, view: &View, tx: &Tx) -> Result<Run, Rejection> {
        let mut draft = self.check_state(network, view, tx);
        draft.ante(tx, view.tip.height)?;
        draft.messages(tx)?;
        Ok(Run { failure: None, gas_used: tx.gas(), events: draft.events })
    }

    /// Takes a transaction, and gives it the provider's `tx_fate`.
    pub fn broadcast(&mut self, network: &Network, view: &View, bytes: Vec<u8>) -> Result<(), Refused> {
        let known = || Refused::Mempool(19, "tx already exists in cache".into());
        let (count, size) = self.unconfirmed(view).fold((0, 0), |(count, size), tx| (count + 1, size + tx.bytes.len()));
        if bytes.len() > MAX_TX_BYTES {
            let text = format!("Tx too large. Max size is {MAX_TX_BYTES}, but got {}", bytes.len());
            return Err(Refused::Mempool(21, text));
        } else if count >= MAX_PENDING || size >= MAX_PENDING_BYTES {
            let bytes = format!("total txs bytes {size} (max: {MAX_PENDING_BYTES})");
            let text = format!("mempool is full: number of txs {count} (max: {MAX_PENDING}), {bytes}");
            return Err(Refused::Mempool(20, text));
        }
        let tx = Tx::read(network, bytes).map_err(Refused::Checked)?;
        if self.mined(view, &tx.hash).is_some() || self.unconfirmed(view).any(|pending| pending.hash == tx.hash) {
            return Err(known());
        }
        self.check(network, view, &tx).map_err(Refused::Checked)?;
        let fate = Fate::of(view);
        if let Some(own) = fate.reaches_chain {
            // A transaction never overtakes its signer's earlier ones.
            let earlier = self.heard(view).filter(|earlier| share_a_signer(&earlier.tx, &tx));
            let due = earlier.map(|earlier| earlier.due).fold(own, Millis::max);
            self.mempool.push(Pending { tx, due, holder: view.node });
        }
        if fate.acknowledged { Ok(()) } else { Err(known()) }
    }

    /// Puts each waiting transaction in the first block above `before` that was made once it was due.
    pub fn mine(&mut self, network: &Network, before: u64, canonical: &View) -> Vec<Note> {
        let tip = canonical.tip.height;
        let is_due = |pending: &mut Pending| tip > before && canonical.track.birth(tip) >= pending.due;
        let place = |pending: Pending| (first_block_since(canonical, before + 1, pending.due), pending.tx);
        let mut ready: Vec<_> = self.mempool.extract_if(.., is_due).map(place).collect();
        ready.sort_by_key(|(height, _)| *height);
        ready.into_iter().filter_map(|(height, tx)| self.include(network, canonical, height, tx)).collect()
    }

    /// Leaves out a transaction that no longer passes its checks, as a mempool's recheck does.
    fn include(&mut self, network: &Network, view: &View, height: u64, tx: Tx) -> Option<Note> {
        let mut draft = self.draft(network, view);
        draft.ante(&tx, height).ok()?;
        let paid = (draft.changed.clone(), draft.events.clone());
        let ran = if tx.gas() > tx.gas_limit { tx.out_of_gas("WriteFlat", tx.gas()) } else { draft.messages(&tx) };
        let (changed, events) = if ran.is_ok() { (draft.changed, draft.events) } else { paid };
        let block = view.id(height);
        for (address, account) in changed {
            self.accounts.entry(address).or_default().push((block, account));
        }
        let (hash, code) = (hex(&tx.hash), ran.as_ref().err().map_or(0, |failure| failure.code));
        let run = Run { failure: ran.err(), gas_used: tx.gas(), events };
        let place = Event::new("tx", &[("hash", &hash), ("height", &height.to_string())]);
        self.by_hash.insert(tx.hash, self.mined.len());
        self.mined.push(Mined { index: self.block(view, height).len(), tx, block, run, place });
        Some(("mined", json!({ "tx": hash, "height": height, "code": code })))
    }
}

fn share_a_signer(one: &Tx, other: &Tx) -> bool {
    one.signers.iter().any(|signer| other.signers.iter().any(|own| own.address == signer.address))
}

impl Mined {
    /// All that a query can ask about.
    pub fn events(&self) -> impl Iterator<Item = &Event> + Clone {
        self.run.events.iter().chain([&self.place])
    }

    fn is_indexed(&self, view: &View) -> bool {
        let height = self.block.height;
        view.tip.holds(self.block) && view.has_block(height) && view.has_stored(height) && view.has_indexed(height)
    }
}

impl Draft<'_> {
    fn account(&mut self, address: &str) -> &mut Account {
        let committed = || self.ledger.account(self.view, address, self.view.tip.height);
        self.changed.entry(address.into()).or_insert_with(committed)
    }

    /// What a transaction does even if its messages fail: it pays its fee and uses its sequence numbers.
    fn ante(&mut self, tx: &Tx, height: u64) -> Result<(), Rejection> {
        if (1..height).contains(&tx.timeout_height) {
            return reject(
                30,
                format!("block height: {height}, timeout height: {}: tx timeout height", tx.timeout_height),
            );
        }
        let payer = &tx.signers[0].address;
        self.transfer(payer, &self.network.fee_collector, &tx.fee)?;
        self.events.push(Event::new("tx", &[("fee", &written(&tx.fee)), ("fee_payer", payer)]));
        for signer in &tx.signers {
            let account = self.account(&signer.address);
            let (expected, got) = (account.sequence, signer.sequence);
            if expected != got {
                let mismatch = format!("account sequence mismatch, expected {expected}, got {got}");
                return reject(32, format!("{mismatch}: incorrect account sequence"));
            }
            account.sequence += 1;
            if account.key.is_null() {
                account.key = signer.key.clone();
            }
            self.events.push(Event::new("tx", &[("acc_seq", &format!("{}/{got}", signer.address))]));
        }
        Ok(())
    }

    fn messages(&mut self, tx: &Tx) -> Result<(), Rejection> {
        for (index, send) in tx.sends.iter().enumerate() {
            let first = self.events.len();
            self.events
                .push(Event::new("message", &[("action", MSG_SEND), ("sender", &send.from), ("module", "bank")]));
            self.transfer(&send.from, &send.to, &send.coins).or_else(|Rejection { code, log }| {
                reject(code, format!("failed to execute message; message index: {index}: {log}"))
            })?;
            self.events[first..].iter_mut().for_each(|event| event.add("msg_index", &index.to_string()));
        }
        Ok(())
    }

    fn transfer(&mut self, from: &str, to: &str, coins: &[Coin]) -> Result<(), Rejection> {
        for Coin { amount, denom } in coins {
            let held = if *denom == self.network.denom { self.account(from).balance } else { 0 };
            if held < *amount {
                let short = format!("spendable balance {held}{denom} is smaller than {amount}{denom}");
                return reject(5, format!("{short}: insufficient funds"));
            }
            self.account(from).balance -= amount;
            self.account(to).balance += amount;
        }
        let amount = &written(coins);
        let events = [
            Event::new("coin_spent", &[("spender", from), ("amount", amount)]),
            Event::new("coin_received", &[("receiver", to), ("amount", amount)]),
            Event::new("transfer", &[("recipient", to), ("sender", from), ("amount", amount)]),
            Event::new("message", &[("sender", from)]),
        ];
        self.events.extend(events.into_iter().filter(|_| !coins.is_empty()));
        Ok(())
    }
}
