//! Calls that send, simulate or look up a transaction.

use std::sync::Arc;

use chainsim_engine::chain::{Answer, Failure, Payload};
use serde_json::{Value, json};
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction::{Address, VersionedMessage};

use super::ledger::{Accepted, Landed};
use super::node::{Node, in_context, written_in_context};
use super::request::{self, Args, Config, Encoding};
use super::runtime::{self, Outcome, TransactionError};
use super::{Commitment, errors, render};
use crate::writer::Writer;

const PACKET_BYTES: usize = 1232;
/// A node finds a signature without its history for this many slots.
const STATUS_CACHE_SLOTS: u64 = 300;

fn check_message(message: &VersionedMessage) -> Result<(), Failure> {
    let invalid = |why| Failure::invalid_params(format!("invalid transaction: {why}"));
    message.sanitize().map_err(|_| invalid(TransactionError::SanitizeFailure))?;
    match message.address_table_lookups() {
        Some([_, ..]) => Err(invalid(TransactionError::AddressLookupTableNotFound)),
        _ => Ok(()),
    }
}

fn read_transaction(args: Args, config: &Config) -> Result<VersionedTransaction, Failure> {
    let bytes = request::packet(args.required(0)?, config.encoding)?;
    let transaction: VersionedTransaction = wincode::deserialize(&bytes)
        .map_err(|why| Failure::invalid_params(format!("failed to deserialize VersionedTransaction: {why}")))?;
    if bytes.len() > PACKET_BYTES && !matches!(transaction.message, VersionedMessage::V1(_)) {
        let size = bytes.len();
        return Err(Failure::invalid_params(format!(
            "decoded transaction too large: {size} bytes (max: {PACKET_BYTES} bytes)"
        )));
    }
    check_message(&transaction.message)?;
    let unsound = |_| Failure::invalid_params(format!("invalid transaction: {}", TransactionError::SanitizeFailure));
    transaction.sanitize().map_err(unsound)?;
    Ok(transaction)
}

impl Node<'_> {
    fn simulate(&self, transaction: &VersionedTransaction, slot: u64) -> Result<Outcome, TransactionError> {
        if !self.is_recent(transaction.message.recent_blockhash(), slot) {
            return Err(TransactionError::BlockhashNotFound);
        } else if self.find(&transaction.signatures[0], slot).is_some() {
            return Err(TransactionError::AlreadyProcessed);
        }
        runtime::execute(&transaction.message, |address| self.balance(address, slot))
    }

    fn preflight(&self, transaction: &VersionedTransaction, slot: u64) -> Result<(), Failure> {
        match self.simulate(transaction, slot) {
            Ok(Outcome { error: None, .. }) => Ok(()),
            Ok(Outcome { error: Some(error), logs, units, .. }) => Err(errors::preflight(&error, &logs, units)),
            Err(error) => Err(errors::preflight(&error, &[], 0)),
        }
    }

    pub fn check_sent(&self, args: Args) -> Result<Accepted, Failure> {
        let config = args.config(1)?;
        let (transaction, checked) = (read_transaction(args, &config)?, config.skip_preflight != Some(true));
        let commitment = if checked { config.preflight_commitment } else { Some(Commitment::Processed) };
        let slot = self.bank(&Config { commitment, ..config })?;
        let genuine = transaction.verify_and_hash_message().is_ok();
        if checked {
            genuine.then_some(()).ok_or_else(errors::bad_signature)?;
            self.check_health()?;
            self.preflight(&transaction, slot)?;
        }
        Ok(Accepted { transaction, genuine })
    }

    pub fn airdrop(&self, args: Args) -> Result<Accepted, Failure> {
        let (to, lamports, slot) = (args.key(0)?, args.required(1)?, self.bank(&args.config(2)?)?);
        let signature = self.signature("airdrop", 0, self.ledger.submitted);
        let transaction = runtime::transfer(self.address_of("faucet"), to, lamports, self.blockhash(slot), signature);
        check_message(&transaction.message)?;
        self.preflight(&transaction, slot)?;
        Ok(Accepted { transaction, genuine: true })
    }

    pub fn simulate_transaction(&self, args: Args) -> Answer {
        let config = args.config(1)?;
        let (mut transaction, slot) = (read_transaction(args, &config)?, self.bank(&config)?);
        let (verify, replace) = (config.sig_verify == Some(true), config.replace_recent_blockhash == Some(true));
        if verify && replace {
            return Err(Failure::invalid_params("sigVerify may not be used with replaceRecentBlockhash"));
        } else if verify && transaction.verify_and_hash_message().is_err() {
            return Err(errors::bad_signature());
        } else if replace {
            transaction.message.set_recent_blockhash(self.blockhash(slot));
        }
        let ran = self.simulate(&transaction, slot);
        let mut shown = match &ran {
            Ok(outcome) => render::simulation(outcome.error.as_ref(), &outcome.logs, outcome.units),
            Err(error) => render::simulation(Some(error), &[], 0),
        };
        if replace {
            shown["replacementBlockhash"] = self.latest_blockhash(slot);
        }
        if let Some(watched) = config.accounts {
            let keys = transaction.message.static_account_keys();
            if watched.addresses.len() > keys.len() {
                return Err(Failure::invalid_params(format!("Too many accounts provided; max {}", keys.len())));
            }
            let after = |address: Address| {
                let outcome = ran.as_ref().ok().filter(|outcome| outcome.error.is_none())?;
                let index = keys.iter().position(|key| *key == address);
                let lamports = index.map_or_else(|| self.balance(&address, slot), |index| outcome.after[index]);
                (lamports > 0).then(|| json!(render::account(&address, lamports, Some(Encoding::Base64))))
            };
            shown["accounts"] =
                watched.addresses.iter().map(|text| request::key(text).map(after)).collect::<Result<Value, _>>()?;
        }
        Ok(in_context(slot, shown))
    }

    pub fn get_fee_for_message(&self, args: Args) -> Answer {
        let message: VersionedMessage =
            wincode::deserialize(&request::packet(args.required(0)?, Some(Encoding::Base64))?)
                .map_err(|why| Failure::invalid_params(format!("failed to deserialize VersionedMessage: {why}")))?;
        check_message(&message)?;
        let slot = self.bank(&args.config(1)?)?;
        Ok(in_context(slot, self.is_recent(message.recent_blockhash(), slot).then(|| runtime::fee(&message))))
    }

    pub fn get_transaction(&self, args: Args) -> Answer {
        let config = Config { transaction_details: None, ..args.config(1)? };
        let found = self.find(&args.key(0)?, self.slot(config.at_least_confirmed()?));
        let Some(landed) = found.filter(|landed| self.has_indexed(landed.block.height)) else {
            return Ok(Payload::NULL);
        };
        let (slot, mut out) = (landed.block.height, Writer::new());
        out.object(|out| {
            let shown = render::transaction(out, &landed, &config);
            out.key("slot").value(slot).key("blockTime").value(self.block_time(slot));
            shown
        })?;
        Ok(out.finish())
    }

    pub fn get_signature_statuses(&self, args: Args) -> Answer {
        let (searches, newest) =
            (args.config(1)?.search_transaction_history == Some(true), self.slot(Commitment::Processed));
        let is_known = |slot| newest - slot <= STATUS_CACHE_SLOTS || searches && self.has_indexed(slot);
        let status = |out: &mut Writer, landed: &Landed| {
            let (slot, commitment) = (landed.block.height, self.commitment_of(landed.block.height));
            let since = self.slots.blocks_up_to(newest) - self.slots.blocks_up_to(slot);
            out.key("slot")
                .value(slot)
                .key("confirmations")
                .value((commitment != Commitment::Finalized).then_some(since));
            out.key("status").value(render::status(&landed.outcome));
            out.key("err").value(render::error(landed.outcome.error.as_ref()));
            out.key("confirmationStatus").value(commitment);
        };
        let found = args.keys(0, 256)?.into_iter().map(|signature| self.find(&signature, newest));
        Ok(written_in_context(newest, |out| {
            out.each(found, |out, landed| match landed.filter(|landed| is_known(landed.block.height)) {
                Some(landed) => {
                    out.object(|out| status(out, &landed));
                    out
                }
                None => out.value(()),
            });
        }))
    }

    pub fn get_signatures_for_address(&self, args: Args) -> Answer {
        let (address, config) = (args.key(0)?, args.config(1)?);
        config.at_least_confirmed()?;
        let (slot, limit) = (self.bank(&config)?, config.limit.unwrap_or(1000));
        if !(1..=1000).contains(&limit) {
            return Err(Failure::invalid_params("Invalid limit; max 1000"));
        }
        let place = |landed: &Landed| (landed.block.height, landed.index);
        let place_of =
            |text: &String| Ok::<_, Failure>(self.find(&request::key(text)?, slot).map(|landed| place(&landed)));
        // Nothing lies before a signature that the node does not know.
        let before = config.before.as_ref().map(place_of).transpose()?;
        let until = config.until.as_ref().map(place_of).transpose()?.flatten();
        let show = |out: &mut Writer, landed: Arc<Landed>| {
            let slot = landed.block.height;
            out.key("signature").signature(&landed.signature()).key("slot").value(slot);
            out.key("err").value(render::error(landed.outcome.error.as_ref())).key("memo").value(());
            out.key("blockTime").value(self.block_time(slot)).key("confirmationStatus").value(self.commitment_of(slot));
        };
        let history = self.history(&address, before.flatten().map_or(slot, |(slot, _)| slot));
        let history = history.filter(|landed| before.is_none_or(|before| Some(place(landed)) < before));
        let history = history.take_while(|landed| Some(place(landed)) > until);
        let shown = history.filter(|landed| self.has_indexed(landed.block.height)).take(limit);
        Ok(Writer::payload(|out| out.objects(shown, show)))
    }
}
