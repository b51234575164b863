//! The node's channels, all with its one peer, and the wallet that funds them.

use chainsim_engine::Millis;
use chainsim_engine::chain::{Failure, View};
use serde_json::{Value, json};

use super::{Keys, is_synced, number, refused, text};
use crate::btc::args::Args;
use crate::fate::Fate;

const WALLET_SATS: u64 = 100_000_000;
const CONFIRMATIONS: u64 = 3;
const SMALLEST: u64 = 20_000;
const LARGEST: u64 = (1 << 24) - 1;

pub(super) struct Channels(Vec<Channel>);

struct Channel {
    index: u32,
    funding: Funding,
    capacity: u64,
    local_msat: u64,
    sent_msat: u64,
}

enum Funding {
    /// The channel that the node starts with.
    Old,
    /// Mined in the block after this one.
    After(u64),
    /// Mined in the first block after this time.
    Delayed(Millis),
    Lost,
}

impl Default for Channels {
    fn default() -> Self {
        Self(vec![Channel {
            index: 0,
            funding: Funding::Old,
            capacity: 1_000_000,
            local_msat: 500_000_000,
            sent_msat: 0,
        }])
    }
}

impl Channel {
    /// The height of its funding, once that is deep enough for the node.
    fn confirmed(&self, view: &View) -> Option<u64> {
        let height = match self.funding {
            Funding::Old => return Some(view.track.start().saturating_sub(1000)),
            Funding::After(height) => height + 1,
            Funding::Delayed(until) if until <= view.now => view.track.tip_at(until).height + 1,
            Funding::Delayed(_) | Funding::Lost => return None,
        };
        (view.tip.height + 1 >= height + CONFIRMATIONS).then_some(height)
    }

    fn funding_txid(&self, view: &View) -> String {
        const_hex::encode(view.track.hash("funding", view.id(0), self.index))
    }

    fn remote_msat(&self) -> u64 {
        self.capacity * 1000 - self.local_msat
    }

    fn show(&self, view: &View) -> Value {
        json!({
            "channel_point": format!("{}:0", self.funding_txid(view)),
            "capacity": self.capacity.to_string(),
            "local_balance": (self.local_msat / 1000).to_string(),
            "remote_balance": (self.remote_msat() / 1000).to_string(),
            "private": false,
        })
    }
}

impl Channels {
    pub fn active(&self, view: &View) -> impl Iterator<Item = u32> {
        self.0.iter().filter(|channel| channel.confirmed(view).is_some()).map(|channel| channel.index)
    }

    pub fn pending(&self, view: &View) -> impl Iterator<Item = u32> {
        self.0.iter().filter(|channel| channel.confirmed(view).is_none()).map(|channel| channel.index)
    }

    pub fn sats_sent(&self) -> u64 {
        self.0.iter().map(|channel| channel.sent_msat).sum::<u64>() / 1000
    }

    pub fn list(&self, view: &View, keys: &Keys) -> Value {
        let peer = keys.peer.to_string();
        let show = |channel: &Channel| {
            // A short channel id: the block, the transaction in it, and the output.
            let id = channel.confirmed(view)? << 40 | u64::from(channel.index + 1) << 16;
            let mut shown = channel.show(view);
            shown["active"] = true.into();
            shown["remote_pubkey"] = peer.as_str().into();
            shown["chan_id"] = id.to_string().into();
            shown["total_satoshis_sent"] = (channel.sent_msat / 1000).to_string().into();
            shown["initiator"] = true.into();
            Some(shown)
        };
        Value::from_iter([("channels", self.0.iter().filter_map(show).collect::<Value>())])
    }

    pub fn list_pending(&self, view: &View, keys: &Keys) -> Value {
        let show = |index| {
            let mut channel = self.0[index as usize].show(view);
            channel["remote_node_pub"] = keys.peer.to_string().into();
            json!({ "channel": channel })
        };
        json!({
            "total_limbo_balance": "0",
            "pending_open_channels": self.pending(view).map(show).collect::<Value>(),
            "pending_force_closing_channels": [],
            "waiting_close_channels": [],
        })
    }

    pub fn balance(&self, view: &View) -> Value {
        let total = |active: bool, part: fn(&Channel) -> u64| {
            let msat: u64 = self.0.iter().filter(|channel| channel.confirmed(view).is_some() == active).map(part).sum();
            json!({ "sat": (msat / 1000).to_string(), "msat": msat.to_string() })
        };
        json!({
            "local_balance": total(true, |channel| channel.local_msat),
            "remote_balance": total(true, Channel::remote_msat),
            "pending_open_local_balance": total(false, |channel| channel.local_msat),
            "pending_open_remote_balance": total(false, Channel::remote_msat),
        })
    }

    fn wallet(&self) -> u64 {
        WALLET_SATS - self.0[1..].iter().map(|channel| channel.capacity).sum::<u64>()
    }

    pub fn wallet_balance(&self) -> Value {
        let sats = self.wallet().to_string();
        json!({ "total_balance": sats, "confirmed_balance": sats, "unconfirmed_balance": "0" })
    }

    pub fn open(&mut self, view: &View, keys: &Keys, args: Args) -> Result<Value, Failure> {
        let peer = text(args, 0, "node_pubkey")?;
        let capacity = u64::from(number(args, 1, "local_funding_amount")?);
        let pushed = u64::from(number(args, 2, "push_sat")?);
        let refusal = match capacity {
            _ if !is_synced(view) => "channels cannot be created before the wallet is fully synced".into(),
            ..SMALLEST => format!("channel is too small, the minimum channel size is: {SMALLEST} SAT"),
            _ if capacity > LARGEST => format!("funding amount is too large, the max channel size is: {LARGEST} SAT"),
            _ if pushed >= capacity => {
                "amount pushed to remote peer for initial state must be below the local funding amount".into()
            }
            _ if peer.parse() != Ok(keys.peer) => format!("peer {peer:.66} is not online"),
            _ if capacity > self.wallet() => "not enough witness outputs to create funding transaction".into(),
            _ => return self.fund(view, capacity, pushed),
        };
        Err(refused(refusal))
    }

    fn fund(&mut self, view: &View, capacity: u64, pushed: u64) -> Result<Value, Failure> {
        let fate = Fate::of(view);
        let funding = match fate.reaches_chain {
            Some(until) if until > view.now => Funding::Delayed(until),
            Some(_) => Funding::After(view.tip.height),
            None => Funding::Lost,
        };
        let local_msat = (capacity - pushed) * 1000;
        let channel = Channel { index: self.0.len() as u32, funding, capacity, local_msat, sent_msat: 0 };
        let point = json!({ "funding_txid_str": channel.funding_txid(view), "output_index": 0 });
        self.0.push(channel);
        if fate.acknowledged { Ok(point) } else { Err(refused("transaction rejected: output already spent")) }
    }

    /// Moves an amount to the peer's side of the first channel that holds it, if one does.
    pub fn send(&mut self, view: &View, msat: u64) -> bool {
        let able = self.0.iter_mut().find(|channel| channel.local_msat >= msat && channel.confirmed(view).is_some());
        let Some(channel) = able else { return false };
        channel.local_msat -= msat;
        channel.sent_msat += msat;
        true
    }
}
