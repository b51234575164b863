//! BOLT 11 invoices: those that the node issues, and those that it pays.

use std::collections::BTreeMap;
use std::time::Duration;

use bitcoin::Network;
use bitcoin::hashes::{Hash, sha256};
use chainsim_engine::chain::{Failure, Payload, View};
use lightning_invoice::{Bolt11Invoice, Bolt11InvoiceDescriptionRef, Currency, InvoiceBuilder, PaymentSecret};
use serde_json::{Value, json};

use super::channels::Channels;
use super::{Keys, NetworkName, number, refused, text};
use crate::btc::args::Args;
use crate::writer::Writer;

/// What fits in the largest QR code, which is lnd's limit too.
const LONGEST_INVOICE: usize = 7089;

#[derive(Default)]
pub(super) struct Invoices {
    /// By payment hash, with the preimage.
    issued: BTreeMap<sha256::Hash, (Bolt11Invoice, [u8; 32])>,
    /// By payment hash, the position in `payments`.
    paid: BTreeMap<sha256::Hash, usize>,
    payments: Vec<Value>,
}

fn now(view: &View) -> Duration {
    Duration::from_secs(view.track.unix_ms(view.now) / 1000)
}

fn read(network: NetworkName, args: Args) -> Result<Bolt11Invoice, Failure> {
    let invalid = |why: String| Failure::invalid_params(format!("invalid bolt11 invoice: {why}"));
    let name = if args.0.get("payment_request").is_some() { "payment_request" } else { "pay_req" };
    let written = text(args, 0, name)?.trim();
    if written.len() > LONGEST_INVOICE {
        return Err(invalid("invoice is too large".into()));
    }
    let invoice = written.parse::<Bolt11Invoice>().map_err(|why| invalid(why.to_string()))?;
    match invoice.currency() == Currency::from(Network::from(network)) {
        true => Ok(invoice),
        false => Err(invalid(format!("invoice not for current active network {}", json!(network)).replace('"', "'"))),
    }
}

/// Its description, and the hash that stands for one.
fn description(invoice: &Bolt11Invoice) -> (String, String) {
    match invoice.description() {
        Bolt11InvoiceDescriptionRef::Direct(text) => (text.as_inner().0.clone(), String::new()),
        Bolt11InvoiceDescriptionRef::Hash(hash) => (String::new(), hash.0.to_string()),
    }
}

pub(super) fn decode(network: NetworkName, args: Args) -> Result<Value, Failure> {
    let invoice = read(network, args)?;
    let (msat, (description, description_hash)) = (invoice.amount_milli_satoshis().unwrap_or(0), description(&invoice));
    Ok(json!({
        "destination": invoice.get_payee_pub_key().to_string(),
        "payment_hash": invoice.payment_hash().to_string(),
        "num_satoshis": (msat / 1000).to_string(),
        "timestamp": invoice.duration_since_epoch().as_secs().to_string(),
        "expiry": invoice.expiry_time().as_secs().to_string(),
        "description": description,
        "description_hash": description_hash,
        "cltv_expiry": invoice.min_final_cltv_expiry_delta().to_string(),
        "payment_addr": const_hex::encode(invoice.payment_secret().0),
        "num_msat": msat.to_string(),
    }))
}

impl Invoices {
    pub fn add(&mut self, view: &View, keys: &Keys, network: NetworkName, args: Args) -> Result<Value, Failure> {
        let (sats, expiry) = (number(args, 0, "value")?, number(args, 2, "expiry")?);
        let memo = args.get(1, "memo").map_or(Ok(""), |_| text(args, 1, "memo"))?;
        let index = self.issued.len() as u32 + 1;
        let [preimage, secret] = ["preimage", "secret"].map(|kind| view.track.hash(kind, view.id(0), index));
        let hash = sha256::Hash::hash(&preimage);
        let mut builder = InvoiceBuilder::new(Network::from(network).into())
            .description(memo.into())
            .payment_hash(hash)
            .payment_secret(PaymentSecret(secret))
            .duration_since_epoch(now(view))
            .min_final_cltv_expiry_delta(80)
            .expiry_time(Duration::from_secs(if expiry == 0 { 86_400 } else { expiry.into() }));
        if sats > 0 {
            builder = builder.amount_milli_satoshis(u64::from(sats) * 1000);
        }
        let invoice = (builder.build_signed(|digest| keys.curve.sign_ecdsa_recoverable(digest, &keys.secret)))
            .map_err(|why| Failure::invalid_params(why.to_string()))?;
        let added = json!({
            "r_hash": hash.to_string(),
            "payment_request": invoice.to_string(),
            "add_index": index.to_string(),
            "payment_addr": const_hex::encode(secret),
        });
        self.issued.insert(hash, (invoice, preimage));
        Ok(added)
    }

    pub fn look_up(&self, view: &View, args: Args) -> Result<Value, Failure> {
        let hash = text(args, 0, "r_hash_str")?.parse::<sha256::Hash>().ok();
        let (invoice, preimage) =
            hash.and_then(|hash| self.issued.get(&hash)).ok_or_else(|| refused("unable to locate invoice"))?;
        let payment = self.paid.get(invoice.payment_hash()).map(|index| &self.payments[*index]);
        let msat = invoice.amount_milli_satoshis().unwrap_or(0);
        Ok(json!({
            "memo": description(invoice).0,
            "r_preimage": const_hex::encode(preimage),
            "r_hash": invoice.payment_hash().to_string(),
            "value": (msat / 1000).to_string(),
            "value_msat": msat.to_string(),
            "settled": payment.is_some(),
            "creation_date": invoice.duration_since_epoch().as_secs().to_string(),
            "payment_request": invoice.to_string(),
            "expiry": invoice.expiry_time().as_secs().to_string(),
            "amt_paid_msat": payment.map_or(json!("0"), |payment| payment["value_msat"].clone()),
            "state": match payment {
                Some(_) => "SETTLED",
                None if invoice.would_expire(now(view)) => "CANCELED",
                None => "OPEN",
            },
        }))
    }

    pub fn pay(
        &mut self,
        view: &View,
        channels: &mut Channels,
        network: NetworkName,
        args: Args,
    ) -> Result<Value, Failure> {
        let invoice = read(network, args)?;
        let hash = *invoice.payment_hash();
        let msat = match (invoice.amount_milli_satoshis(), u64::from(number(args, 1, "amt")?)) {
            (None, 0) => return Err(refused("amount must be specified when paying a zero amount invoice")),
            (None, sats) => sats * 1000,
            (Some(msat), 0) => msat,
            (Some(_), _) => return Err(refused("amount must not be specified when paying a non-zero amount invoice")),
        };
        let outcome = |preimage: &str, error: &str| json!({ "payment_error": error, "payment_preimage": preimage, "payment_hash": hash.to_string() });
        let own = self.issued.get(&hash).map(|(_, preimage)| *preimage);
        if self.paid.contains_key(&hash) {
            return Err(refused("invoice is already paid"));
        } else if invoice.would_expire(now(view)) {
            return Err(refused("invoice expired"));
        } else if own.is_none() && !channels.send(view, msat) {
            return Ok(outcome("", "insufficient_balance"));
        }
        // Only the payee knows the true preimage.
        let preimage = const_hex::encode(own.unwrap_or_else(|| hash.hash_again().to_byte_array()));
        self.paid.insert(hash, self.payments.len());
        self.payments.push(json!({
            "payment_hash": hash.to_string(),
            "payment_preimage": preimage,
            "value_sat": (msat / 1000).to_string(),
            "value_msat": msat.to_string(),
            "payment_request": invoice.to_string(),
            "status": "SUCCEEDED",
            "fee_msat": "0",
            "creation_date": now(view).as_secs().to_string(),
            "payment_index": (self.payments.len() + 1).to_string(),
        }));
        Ok(outcome(&preimage, ""))
    }

    pub fn list_payments(&self) -> Payload {
        Writer::of_fields(|out| _ = out.key("payments").value(&self.payments))
    }
}
