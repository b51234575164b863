//! One Lightning node, with lnd's fields under `lncli`'s command names. All its providers are that node.

mod channels;
mod invoices;

use std::cell::OnceCell;

use bitcoin::Network;
use bitcoin::secp256k1::{All, PublicKey, Secp256k1, SecretKey};
use chainsim_engine::chain::{Answer, Chain, Failure, Payload, Profile, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Object, Refusal, parse};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::channels::Channels;
use self::invoices::Invoices;
use crate::Setup;
use crate::btc::args::Args;
use crate::btc::blocks::block_hash;
use crate::classic::{LnLogic, decorate};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    #[serde(default)]
    network: NetworkName,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum NetworkName {
    Mainnet,
    Testnet,
    Signet,
    #[default]
    Regtest,
}

impl From<NetworkName> for Network {
    fn from(name: NetworkName) -> Self {
        [Self::Bitcoin, Self::Testnet, Self::Signet, Self::Regtest][name as usize]
    }
}

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let Options { network } = parse(&options.clone().into())?;
    let node =
        Lightning { network, keys: OnceCell::new(), channels: Channels::default(), invoices: Invoices::default() };
    Ok(decorate(setup, node, LnLogic::DATA, LnLogic))
}

struct Lightning {
    network: NetworkName,
    keys: OnceCell<Keys>,
    channels: Channels,
    invoices: Invoices,
}

struct Keys {
    curve: Secp256k1<All>,
    secret: SecretKey,
    own: PublicKey,
    /// The one peer.
    peer: PublicKey,
}

impl Keys {
    fn derive(view: &View) -> Self {
        let secret = |name| {
            let mut candidates = (0..).map(|index| SecretKey::from_slice(&view.track.hash(name, view.id(0), index)));
            candidates.find_map(Result::ok).expect("nearly every hash is a key")
        };
        let (curve, own) = (Secp256k1::new(), secret("node"));
        Self { secret: own, own: own.public_key(&curve), peer: secret("peer").public_key(&curve), curve }
    }
}

fn refused(message: impl Into<String>) -> Failure {
    Failure::new(-32000, message)
}

fn text<'a>(args: Args<'a>, index: usize, name: &str) -> Result<&'a str, Failure> {
    args.get(index, name).and_then(Value::as_str).ok_or_else(|| Failure::invalid_params(format!("{name} must be text")))
}

/// lnd writes its numbers as text, and reads either. One that is left out is 0.
fn number(args: Args, index: usize, name: &str) -> Result<u32, Failure> {
    let Some(given) = args.get(index, name) else { return Ok(0) };
    let read = given.as_str().map_or_else(|| given.as_u64()?.try_into().ok(), |text| text.parse().ok());
    read.ok_or_else(|| Failure::invalid_params(format!("{name} must be a whole number from 0 to {}", u32::MAX)))
}

/// Whether a node has the chain's newest block.
pub(crate) fn is_synced(view: &View) -> bool {
    view.tip.id() == view.track.tip_at(view.now).id()
}

impl Chain for Lightning {
    fn profile(&self) -> Profile {
        crate::btc::PROFILE
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        let (args, network, tip) = (Args(&call.params), self.network, view.tip.height);
        let keys = self.keys.get_or_init(|| Keys::derive(view));
        let result = match call.method.as_str() {
            "getinfo" => json!({
                "version": "0.18.3-beta",
                "identity_pubkey": keys.own.to_string(),
                "alias": "sim-lnd",
                "color": "#3399ff",
                "num_pending_channels": self.channels.pending(view).count(),
                "num_active_channels": self.channels.active(view).count(),
                "num_inactive_channels": 0,
                "num_peers": 1,
                "block_height": tip,
                "block_hash": block_hash(view, network.into(), tip).to_string(),
                "best_header_timestamp": (view.track.timestamp_ms(tip) / 1000).to_string(),
                "synced_to_chain": is_synced(view),
                "synced_to_graph": true,
                "chains": [{ "chain": "bitcoin", "network": network }],
                "uris": [format!("{}@127.0.0.1:9735", keys.own)],
            }),
            "listpeers" => json!({ "peers": [{
                "pub_key": keys.peer.to_string(),
                "address": "127.0.0.1:9735",
                "inbound": false,
                "sat_sent": self.channels.sats_sent().to_string(),
                "sat_recv": "0",
                "sync_type": "ACTIVE_SYNC",
            }] }),
            "listchannels" => self.channels.list(view, keys),
            "pendingchannels" => self.channels.list_pending(view, keys),
            "openchannel" => self.channels.open(view, keys, args)?,
            "channelbalance" => self.channels.balance(view),
            "walletbalance" => self.channels.wallet_balance(),
            "addinvoice" => self.invoices.add(view, keys, network, args)?,
            "lookupinvoice" => self.invoices.look_up(view, args)?,
            "decodepayreq" => invoices::decode(network, args)?,
            "payinvoice" => self.invoices.pay(view, &mut self.channels, network, args)?,
            "listpayments" => return Ok(self.invoices.list_payments()),
            _ => return Err(crate::method_not_found()),
        };
        Ok(Payload::json(&result))
    }

    fn error_stubs(&self, _interface: Interface) -> Object {
        serde_json::from_str(include_str!("error_stubs.json")).expect("the stubs are JSON")
    }

    fn reset(&mut self) {
        (self.channels, self.invoices) = Default::default();
    }
}
