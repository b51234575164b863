//! The seeded transfers that fill every block, and the nonces and balances that follow from them at any height.
//!
//! Transfers of one kind are numbered from block 1 on, and take turns through fixed lanes, each with its sender,
//! recipient and token. A lane's running total is a unit for each transfer plus the noise of its latest, and an
//! amount is the step from one total to the next. So a balance is a few totals, with no sum over history.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use alloy_primitives::{Address, Bloom, Bytes, U256, logs_bloom};
use chainsim_engine::chain::{BlockId, Lineage, Track};
use serde::Deserialize;

use super::accounts::{self, MINER, PAYERS, TRADERS};
use super::ledger::Holding;
use super::token::{self, TOKENS, TRANSFER_GAS, Transfer};
use super::tx::{BASE_GAS, Executed, Message, Tx};
use super::{BASE_FEE, GWEI};

/// What a seeded transaction pays the miner for its gas.
pub const TIP: u64 = GWEI;
const SENDERS: u64 = TRADERS.len() as u64;
/// Every sender, to every other, in every token.
pub const LANES: u64 = SENDERS * (SENDERS - 1) * TOKENS.len() as u64;
/// The mean amount, in gwei: one ether, or one token.
const UNIT: u64 = 1_000_000_000;

/// Transfers in a thousand blocks.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Rate(u128);

impl Rate {
    pub const MAX: u64 = 500;

    pub fn whole(per_block: u128) -> Self {
        Self(per_block * 1000)
    }

    /// How many transfers there are up to and including a block.
    fn through(self, height: u64) -> u64 {
        (u128::from(height) * self.0 / 1000) as u64
    }

    /// The numbers of a block's transfers.
    pub fn within(self, height: u64) -> Range<u64> {
        self.through(height.saturating_sub(1))..self.through(height)
    }

    fn count(self, height: u64) -> u64 {
        let numbers = self.within(height);
        numbers.end - numbers.start
    }

    fn height_of(self, number: u64) -> u64 {
        (u128::from(number + 1) * 1000).div_ceil(self.0) as u64
    }
}

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(per_block: f64) -> Result<Self, String> {
        let fits = per_block == 0.0 || (0.001..=Self::MAX as f64).contains(&per_block);
        let rate = fits.then(|| Self((per_block * 1000.0).round() as u128));
        rate.ok_or_else(|| format!("a rate is 0, or from 0.001 to {}", Self::MAX))
    }
}

/// A block holds its token transfers first, then its ether transfers.
#[derive(Clone, Copy)]
pub struct Traffic {
    pub ether: Rate,
    pub tokens: Rate,
}

impl Traffic {
    /// The most gas that it can use in one block.
    pub const MAX_GAS: u64 = Rate::MAX * (BASE_GAS + TRANSFER_GAS);

    pub fn count(self, height: u64) -> usize {
        (self.tokens.count(height) + self.ether.count(height)) as usize
    }

    pub fn gas(self, height: u64) -> u64 {
        self.tokens.count(height) * TRANSFER_GAS + self.ether.count(height) * BASE_GAS
    }

    pub fn along<'a>(self, track: &Track, lineage: &'a Lineage) -> Seeded<'a> {
        let key = track.hash("traffic", BlockId { height: 0, branch: 0 }, 0);
        Seeded { traffic: self, lineage, key: u64::from_le_bytes(key.as_chunks().0[0]) }
    }
}

/// The lane that a transfer takes among `accounts`, as a transfer of nothing.
pub fn lane(accounts: &[Address; SENDERS as usize], number: u64) -> Transfer {
    let (from, token) = (number % SENDERS, number % TOKENS.len() as u64);
    let to = (from + 1 + number / SENDERS % (SENDERS - 1)) % SENDERS;
    let (from, to) = (accounts[from as usize], accounts[to as usize]);
    Transfer { token: TOKENS[token as usize], from, to, amount: U256::ZERO }
}

static LANE_BLOOMS: LazyLock<Vec<Bloom>> =
    LazyLock::new(|| (0..LANES).map(|number| logs_bloom([&lane(&TRADERS, number).log()])).collect());

/// The traffic on one lineage.
pub struct Seeded<'a> {
    traffic: Traffic,
    lineage: &'a Lineage,
    key: u64,
}

impl Seeded<'_> {
    /// A lane's running total, in wei, once a transfer has taken it.
    fn total(&self, rate: Rate, number: u64) -> u128 {
        let branch = self.lineage.id(rate.height_of(number)).branch;
        let noise = mix(mix(self.key ^ number) ^ u64::from(branch)) % UNIT;
        (u128::from(number / LANES + 1) * u128::from(UNIT) + u128::from(noise)) * u128::from(GWEI)
    }

    fn amount(&self, rate: Rate, number: u64) -> U256 {
        let before = number.checked_sub(LANES).map_or(0, |previous| self.total(rate, previous));
        U256::from(self.total(rate, number) - before)
    }

    pub fn token_transfer(&self, number: u64) -> Transfer {
        Transfer { amount: self.amount(self.traffic.tokens, number), ..lane(&TRADERS, number) }
    }

    pub fn transactions(&self, track: &Track, chain_id: u64, height: u64) -> Vec<Executed> {
        let (block, Traffic { ether, tokens }) = (self.lineage.id(height), self.traffic);
        let of_tokens = tokens.within(height).map(|number| (number, Some(self.token_transfer(number))));
        let all = of_tokens.chain(ether.within(height).map(|number| (number, None)));
        let execute = |(index, (number, transfer)): (usize, (u64, Option<Transfer>))| {
            let (from, to, value, input, gas_used) = match transfer {
                Some(transfer) => (transfer.from, transfer.token, U256::ZERO, transfer.input(), TRANSFER_GAS),
                None => {
                    let Transfer { from, to, .. } = lane(&PAYERS, number);
                    (from, to, self.amount(ether, number), Bytes::new(), BASE_GAS)
                }
            };
            let (hash, message) = (track.hash("tx", block, index as u32), Message { from, to: Some(to), value, input });
            Executed {
                tx: Arc::new(Tx::made_up(hash.into(), chain_id, number / SENDERS, gas_used, message)),
                gas_used,
                output: Ok(transfer.map_or_else(Bytes::new, |_| token::word(U256::ONE))),
                log: transfer.map(|transfer| transfer.log()),
                bloom: transfer.map_or(Bloom::ZERO, |_| LANE_BLOOMS[(number % LANES) as usize]),
            }
        };
        all.enumerate().map(execute).collect()
    }

    /// What an account would hold after a block, had users sent nothing.
    pub fn holding(&self, account: Address, holding: Holding, height: u64) -> U256 {
        let Traffic { ether, tokens } = self.traffic;
        let sent = |accounts: &[Address], rate: Rate| {
            let turn = accounts.iter().position(|&sender| sender == account);
            U256::from(turn.map_or(0, |turn| turns(rate.through(height), turn as u64, SENDERS)))
        };
        let gas = |ether, tokens| ether * U256::from(BASE_GAS) + tokens * U256::from(TRANSFER_GAS);
        let (accounts, rate, fees) = match holding {
            Holding::Nonce => return sent(&PAYERS, ether) + sent(&TRADERS, tokens),
            Holding::Ether if account == MINER => {
                return gas(U256::from(ether.through(height)), U256::from(tokens.through(height))) * U256::from(TIP);
            }
            Holding::Ether => {
                (&PAYERS, ether, gas(sent(&PAYERS, ether), sent(&TRADERS, tokens)) * U256::from(BASE_FEE + TIP))
            }
            Holding::Token(_) => (&TRADERS, tokens, U256::ZERO),
        };
        let (mut gained, mut lost) = (accounts::endowment(account), fees);
        let lanes_used = if accounts.contains(&account) { rate.through(height).min(LANES) } else { 0 };
        for first in 0..lanes_used {
            let Transfer { token, from, to, .. } = lane(accounts, first);
            if (account == from || account == to) && [Holding::Ether, Holding::Token(token)].contains(&holding) {
                let latest = first + (turns(rate.through(height), first, LANES) - 1) * LANES;
                *if account == to { &mut gained } else { &mut lost } += U256::from(self.total(rate, latest));
            }
        }
        gained.saturating_sub(lost)
    }
}

/// How many of the numbers below `count` leave `turn` when divided by `cycle`.
fn turns(count: u64, turn: u64, cycle: u64) -> u64 {
    count.saturating_sub(turn).div_ceil(cycle)
}

/// SplitMix64's finalizer. A seeded stream would cost more than the rest of a log.
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
