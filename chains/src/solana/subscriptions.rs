//! What a WebSocket subscriber hears as slots reach its commitment.

use std::collections::BTreeSet;
use std::sync::Arc;

use chainsim_engine::Call;
use chainsim_engine::chain::Failure;
use serde::Deserialize;
use serde_json::{Value, json};
use solana_transaction::{Address, Signature};

use super::account_calls::is_listed;
use super::ledger::Landed;
use super::node::Node;
use super::request::{self, Args, Config};
use super::{Commitment, errors, render};

pub(super) struct Topic {
    subject: Subject,
    config: Config,
}

enum Subject {
    Slots,
    Roots,
    Signature(Signature),
    Account(Address),
    Program(Address),
    /// Of the transactions that mention an address, or of all.
    Logs(Option<Address>),
    Blocks(Option<Address>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Filter {
    All,
    AllWithVotes,
    Mentions(Vec<String>),
    MentionsAccountOrProgram(String),
}

fn mentioned(args: Args) -> Result<Option<Address>, Failure> {
    match args.required(0)? {
        Filter::All | Filter::AllWithVotes => Ok(None),
        Filter::MentionsAccountOrProgram(address) => request::key(&address).map(Some),
        Filter::Mentions(addresses) => match addresses.as_slice() {
            [address] => request::key(address).map(Some),
            _ => Err(Failure::invalid_params("Invalid Request: Only 1 address supported")),
        },
    }
}

impl Topic {
    pub fn of(call: &Call) -> Result<Self, Failure> {
        let args = Args::of(call)?;
        let mut config = args.config(1)?;
        let subject = match call.method.as_str() {
            "slotSubscribe" => Subject::Slots,
            "rootSubscribe" => Subject::Roots,
            "signatureSubscribe" => Subject::Signature(args.key(0)?),
            "accountSubscribe" => Subject::Account(args.key(0)?),
            "programSubscribe" => Subject::Program(args.key(0)?),
            "logsSubscribe" => Subject::Logs(mentioned(args)?),
            "blockSubscribe" => config.at_least_confirmed().and(mentioned(args)).map(Subject::Blocks)?,
            _ => return Err(errors::method_not_found()),
        };
        if let Subject::Slots = subject {
            config.commitment = Some(Commitment::Processed);
        }
        Ok(Self { subject, config })
    }
}

impl Node<'_> {
    /// The pushes that are due when the provider's tip reaches a height.
    pub fn hear(&self, Topic { subject, config }: &Topic, height: u64) -> Vec<Value> {
        let at = |height, commitment| self.quirks.slot(self.view, height, commitment);
        let commitment = config.commitment.unwrap_or_default();
        let slot = at(height, commitment);
        if slot == at(height - 1, commitment) || !self.slots.has_block(slot) || self.was_announced(height, slot) {
            return Vec::new();
        }
        let push = |value: Value| json!({ "context": { "slot": slot }, "value": value });
        let mentioning = |address: &Option<Address>| {
            let mut landed = self.transactions(slot);
            landed.retain(|landed| address.is_none_or(|address| landed.keys().contains(&address)));
            landed
        };
        let account = |address: &Address| render::account(address, self.balance(address, slot), config.encoding);
        match subject {
            Subject::Slots => {
                let root = self.slots.at_or_before(at(height, Commitment::Finalized));
                vec![json!({ "parent": self.slots.parent(slot), "root": root, "slot": slot })]
            }
            Subject::Roots => vec![slot.into()],
            Subject::Signature(signature) => {
                let outcome =
                    |landed: Arc<Landed>| push(json!({ "err": render::error(landed.outcome.error.as_ref()) }));
                self.find(signature, slot).map(outcome).into_iter().collect()
            }
            Subject::Account(address) => {
                let changed = self.balance(address, slot) != self.balance(address, self.slots.parent(slot));
                changed.then(|| push(account(address))).into_iter().collect()
            }
            Subject::Program(program) => {
                let landed = self.transactions(slot);
                let changed = landed.iter().flat_map(|landed| {
                    landed
                        .keys()
                        .iter()
                        .filter(|key| matches!(landed.balances(key), (before, after) if before != after))
                });
                let listed: BTreeSet<_> = changed.filter(|address| is_listed(program, config, address)).collect();
                listed
                    .into_iter()
                    .map(|key| push(json!({ "pubkey": key.to_string(), "account": account(key) })))
                    .collect()
            }
            Subject::Logs(address) => {
                let logs = |landed: Arc<Landed>| {
                    let err = render::error(landed.outcome.error.as_ref());
                    push(
                        json!({ "signature": landed.signature().to_string(), "err": err, "logs": landed.outcome.logs }),
                    )
                };
                mentioning(address).into_iter().map(logs).collect()
            }
            Subject::Blocks(address) => match mentioning(address) {
                landed if landed.is_empty() && address.is_some() => Vec::new(),
                landed => vec![push(match self.block(slot, config, || landed.clone()) {
                    Ok(block) => json!({ "slot": slot, "block": block, "err": null }),
                    Err(_) => json!({ "slot": slot, "block": null, "err": { "UnsupportedTransactionVersion": 0 } }),
                })],
            },
        }
    }

    /// Whether the tip is at this height again after a reorg that did not reach down to `slot`.
    fn was_announced(&self, height: u64, slot: u64) -> bool {
        let replaced = self.view.track.reigns(self.view.now).nth_back(1);
        replaced.is_some_and(|old| {
            height <= old.height
                && !old.lineage.contains(self.view.id(height))
                && old.lineage.contains(self.view.id(slot))
        })
    }
}
