//! Solana, as an Agave RPC node serves it. The track's height is the slot.

mod account_calls;
mod block_calls;
mod cluster_calls;
mod errors;
mod ledger;
mod node;
mod quirks;
mod render;
mod request;
mod runtime;
mod seeded;
mod slots;
mod subscriptions;
mod transaction_calls;

use chainsim_engine::chain::{self, Answer, Chain, Failure, News, Note, Payload, Profile, Tip, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Object, Refusal, parse};
use serde::Deserialize;
use serde_json::Value;
use solana_transaction::Hash;

use self::ledger::Ledger;
use self::node::Node;
pub(crate) use self::quirks::{Commitment, Quirks, UnknownMethodMode};
use self::request::Args;
use crate::Setup;
use crate::classic::{SolanaLogic, decorate};

const MAX_PER_BLOCK: u32 = 2000;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    transactions_per_block: u32,
    /// One slot in so many has no block. 0 skips none.
    skip_one_in: u32,
    /// The defaults of the quirks of these names.
    confirmed_lag_slots: u64,
    finalized_lag_slots: u64,
    genesis_hash: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            transactions_per_block: 2,
            skip_one_in: 20,
            confirmed_lag_slots: 0,
            finalized_lag_slots: 0,
            genesis_hash: "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d".into(),
        }
    }
}

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let options: Options = parse(&options.clone().into())?;
    let refuse = |field, rule: &str| Err(Refusal::of(field, format!("{field} {rule}")));
    if options.transactions_per_block > MAX_PER_BLOCK {
        return refuse("transactions_per_block", &format!("is at most {MAX_PER_BLOCK}"));
    } else if options.skip_one_in == 1 {
        return refuse("skip_one_in", "is 2 or more, or 0 to skip no slot");
    } else if options.confirmed_lag_slots > options.finalized_lag_slots {
        return refuse("confirmed_lag_slots", "is at most finalized_lag_slots");
    } else if options.genesis_hash.parse::<Hash>().is_err() {
        return refuse("genesis_hash", "is 32 bytes in base58");
    }
    Ok(decorate(setup, Solana { options, ledger: Ledger::default() }, SolanaLogic::DATA, SolanaLogic))
}

struct Solana {
    options: Options,
    ledger: Ledger,
}

impl Solana {
    fn node<'a>(&'a self, view: &'a View) -> Node<'a> {
        Node::new(view, &self.options, &self.ledger)
    }
}

impl Chain for Solana {
    fn profile(&self) -> Profile {
        Profile {
            interfaces: &[Interface::JsonRpc],
            websocket: Some(Interface::JsonRpc),
            start: 419_709_627,
            block_time_ms: 400,
            max_reorg_depth: self.options.finalized_lag_slots,
            commands: &[],
        }
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        let (node, args) = (self.node(view), Args::of(call)?);
        let json = |result: Value| Payload::json(&result);
        let bank = || node.bank(&args.config(0)?);
        match call.method.as_str() {
            "getSlot" => Ok(Payload::json(&bank()?)),
            "getBlockHeight" => Ok(Payload::json(&node.block_height(bank()?).max(0))),
            "getLatestBlockhash" => node.get_latest_blockhash(args),
            "isBlockhashValid" => node.is_blockhash_valid(args),
            "getBlock" => node.get_block(args),
            "getBlockTime" => node.get_block_time(args).map(json),
            "getBlocks" => node.get_blocks(args),
            "getBlocksWithLimit" => node.get_blocks_with_limit(args),
            "getBlockCommitment" => node.get_block_commitment(args).map(json),
            "getFirstAvailableBlock" | "minimumLedgerSlot" => Ok(Payload::json(&node.first_available())),

            "getBalance" => node.get_balance(args),
            "getAccountInfo" => node.get_account_info(args),
            "getMultipleAccounts" => node.get_multiple_accounts(args),
            "getProgramAccounts" => node.get_program_accounts(args),
            "getLargestAccounts" => node.get_largest_accounts(args),
            "getTokenAccountsByOwner" | "getTokenAccountsByDelegate" => node.get_token_accounts(args),
            "getTokenAccountBalance" | "getTokenSupply" | "getTokenLargestAccounts" => {
                node.get_token_detail(call, args)
            }
            "getMinimumBalanceForRentExemption" => account_calls::get_rent_exemption(args).map(json),

            "getTransaction" => node.get_transaction(args),
            "getSignatureStatuses" => node.get_signature_statuses(args),
            "getSignaturesForAddress" => node.get_signatures_for_address(args),
            "getTransactionCount" => Ok(Payload::json(&node.transaction_count(bank()?))),
            "getFeeForMessage" => node.get_fee_for_message(args),
            "simulateTransaction" => node.simulate_transaction(args),
            "sendTransaction" => node.check_sent(args).and_then(|sent| self.ledger.submit(view, sent)).map(json),
            "requestAirdrop" => node.airdrop(args).and_then(|sent| self.ledger.submit(view, sent)).map(json),
            method => node.about_cluster(method, args),
        }
    }

    fn finality_option(&self) -> Option<&'static str> {
        Some("finalized_lag_slots")
    }

    fn error_stubs(&self, _interface: Interface) -> Object {
        errors::stubs()
    }

    fn quirks(&self, mut set: Object) -> Result<chain::Quirks, Refusal> {
        set.entry("confirmed_lag_slots").or_insert(self.options.confirmed_lag_slots.into());
        set.entry("finalized_lag_slots").or_insert(self.options.finalized_lag_slots.into());
        chain::Quirks::parse::<Quirks>(set)
    }

    fn follow(&mut self, before: &Tip, canonical: &View) -> Vec<Note> {
        self.ledger.follow(&self.options, before, canonical)
    }

    fn awaits_block(&self) -> bool {
        self.ledger.is_waiting()
    }

    fn subscribe(&mut self, _view: &View, call: &Call) -> Result<(), Failure> {
        subscriptions::Topic::of(call).map(drop)
    }

    fn pushes(&mut self, view: &View, call: &Call, news: News) -> Vec<Payload> {
        let (News::Block(height), Ok(topic)) = (news, subscriptions::Topic::of(call)) else { return Vec::new() };
        self.node(view).hear(&topic, height)
    }

    fn pushes_once(&self, call: &Call) -> bool {
        call.method == "signatureSubscribe"
    }

    fn reset(&mut self) {
        self.ledger = Ledger::default();
    }
}
