//! What a WebSocket subscriber hears as slots reach its commitment.

use std::collections::BTreeSet;

use chainsim_engine::Call;
use chainsim_engine::chain::{Failure, Payload};
use serde::Deserialize;
use serde_json::json;
use solana_transaction::{Address, Signature};

use super::account_calls::is_listed;
use super::node::Node;
use super::request::{self, Args, Config};
use super::runtime::SYSTEM_PROGRAM;
use super::{Commitment, render};
use crate::writer::Writer;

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
            "programSubscribe" => config.check_filters().and(args.key(0)).map(Subject::Program)?,
            "logsSubscribe" => Subject::Logs(mentioned(args)?),
            "blockSubscribe" => config.at_least_confirmed().and(mentioned(args)).map(Subject::Blocks)?,
            _ => return Err(crate::method_not_found()),
        };
        if let Subject::Slots = subject {
            config.commitment = Some(Commitment::Processed);
        }
        Ok(Self { subject, config })
    }
}

impl Node<'_> {
    /// The pushes that are due when the provider's tip reaches a height.
    pub fn hear(&self, Topic { subject, config }: &Topic, height: u64) -> Vec<Payload> {
        let at = |height, commitment| self.quirks.slot(self.view, height, commitment);
        let commitment = config.commitment.unwrap_or_default();
        let slot = at(height, commitment);
        if slot == at(height - 1, commitment) || !self.slots.has_block(slot) || self.was_announced(height, slot) {
            return Vec::new();
        }
        let push = |value: &dyn Fn(&mut Writer)| {
            Writer::of_fields(|out| {
                out.key("context").object(|out| _ = out.key("slot").value(slot));
                value(out.key("value"));
            })
        };
        let push_fields = |fields: &dyn Fn(&mut Writer)| push(&|out| out.object(fields));
        let mentioning = |address: &Option<Address>| {
            address.map_or_else(|| self.transactions(slot), |it| self.mentioning(&it, slot))
        };
        match subject {
            Subject::Slots => {
                let root = self.slots.at_or_before(at(height, Commitment::Finalized));
                vec![Payload::json(&json!({ "parent": self.slots.parent(slot), "root": root, "slot": slot }))]
            }
            Subject::Roots => vec![Payload::json(&slot)],
            Subject::Signature(signature) => Vec::from_iter(self.find(signature, slot).map(|landed| {
                push_fields(&|out| _ = out.key("err").value(render::error(landed.outcome.error.as_ref())))
            })),
            Subject::Account(address) => {
                let lamports = self.balance(address, slot);
                let changed = lamports != self.balance(address, self.slots.parent(slot));
                let account = || push(&|out| _ = out.value(render::account(address, lamports, config.encoding)));
                Vec::from_iter(changed.then(account))
            }
            Subject::Program(program) => {
                // No other program owns an account.
                let landed = if *program == SYSTEM_PROGRAM { self.transactions(slot) } else { Vec::new() };
                let changed = landed.iter().flat_map(|landed| landed.changed());
                let listed: BTreeSet<_> = changed.filter(|address| is_listed(program, config, address)).collect();
                let account =
                    |key| push_fields(&|out| render::keyed_account(out, key, self.balance(key, slot), config.encoding));
                listed.into_iter().map(account).collect()
            }
            Subject::Logs(address) => (mentioning(address).iter())
                .map(|landed| {
                    push_fields(&|out| {
                        out.key("signature").signature(&landed.signature());
                        out.key("err").value(render::error(landed.outcome.error.as_ref()));
                        out.key("logs").value(&landed.outcome.logs);
                    })
                })
                .collect(),
            Subject::Blocks(address) => match mentioning(address) {
                landed if landed.is_empty() && address.is_some() => Vec::new(),
                landed => {
                    let block = self.block(slot, config, || landed);
                    let err = block.is_err().then(|| json!({ "UnsupportedTransactionVersion": 0 }));
                    let block = block.unwrap_or(Payload::NULL);
                    vec![push_fields(&|out| {
                        _ = out.key("slot").value(slot).key("block").encoded(&block).key("err").value(&err)
                    })]
                }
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
