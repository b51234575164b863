//! Asks a chain what it would answer, now or at any tip that it ever had.

use std::collections::BTreeSet;

use chainsim_engine::chain::{Chain, News, Tip, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Millis, Model};
use chainsim_proto::{Api, HEIGHT, SERVICE};
use serde_json::Value;

use super::Seen;
use super::kinds::{self, Kind};
use crate::clients::{ClientSpec, Question};
use crate::file::Spec;

/// How many of a branch's newest tips are tried, besides those that providers answered from.
const RECENT_TIPS: u64 = 128;
const RECENT_BRANCHES: usize = 4;

/// The chain behind one client.
pub(super) struct Truth {
    model: Model,
    chain: usize,
    interface: Interface,
    pub kind: &'static Kind,
    pub classic: bool,
    /// The call that opens the client's subscription, if it hears pushes.
    pub subscription: Option<Call>,
    /// When the client began to be judged.
    pub since: Millis,
}

impl Truth {
    pub fn new(model: &Model, spec: &Spec, client: &ClientSpec, since: Millis) -> Result<Self, String> {
        let topology = model.topology();
        let pool = client.pool.as_ref().ok_or("give it the pool that stands behind its url")?;
        let pool = topology.pool(pool).map_err(|refusal| refusal.message)?;
        let (name, interface) = (&topology.chains[pool.chain].spec.kind, client.interface.unwrap_or(pool.interface));
        let kind = kinds::of(name).ok_or_else(|| format!("no judge knows chains of kind {name}"))?;
        if client.headers.keys().any(|name| name.to_lowercase().ends_with(HEIGHT)) {
            return Err(format!("no judge reads the header {HEIGHT}"));
        }
        let subscription = Question::read(&client.subscribe).ok().and_then(|mut question| question.calls.pop());
        if spec.classic && subscription.is_some() {
            return Err("a classic chain pushes nothing".into());
        }
        Ok(Self {
            model: model.clone(),
            chain: pool.chain,
            interface,
            kind,
            classic: spec.classic,
            subscription,
            since,
        })
    }

    /// The chain and its canonical view, as of now.
    pub fn with<T>(&self, read: impl FnOnce(&mut dyn Chain, &View) -> T) -> T {
        self.model.with_chain(self.chain, |chain, canonical| {
            let mut view = canonical.at(canonical.tip.clone());
            view.interface = self.interface;
            read(chain, &view)
        })
    }

    pub fn tip_at(&self, at: Millis) -> Tip {
        self.with(|_, view| view.track.tip_at(at))
    }

    /// The canonical chain a while before a time. Before the world began, the blocks' own times tell.
    pub fn tip_before(&self, at: Millis, by: Millis) -> Tip {
        self.with(|_, View { track, .. }| {
            let Some(early) = by.checked_sub(at).filter(|early| *early > 0) else { return track.tip_at(at - by) };
            let age = |height| track.timestamp_ms(track.start()) - track.timestamp_ms(height);
            let spacing = age(track.start().saturating_sub(1)).max(1);
            Tip { height: track.start().saturating_sub(early.div_ceil(spacing)), lineage: Default::default() }
        })
    }

    /// Every chain that has been canonical, as high as it got, newest first. A long run has thousands, which are
    /// listed only for a caller that gets past the recent ones.
    pub fn branches(&self) -> impl Iterator<Item = Tip> {
        let list = |skipped, most| -> Vec<Tip> {
            self.with(|_, view| view.track.reigns(view.now).rev().skip(skipped).take(most).collect())
        };
        [(0, RECENT_BRANCHES), (RECENT_BRANCHES, usize::MAX)]
            .into_iter()
            .flat_map(move |(skipped, most)| list(skipped, most))
    }

    /// The canonical chain, as of now.
    pub fn tip(&self) -> Tip {
        self.with(|_, view| view.tip.clone())
    }

    /// What a sound node with this tip would answer, as a client reads it, unless that is an error. The call must change nothing.
    pub fn answer(&self, tip: &Tip, call: &Call) -> Option<Value> {
        let payload = self.with(|chain, view| chain.answer(&view.at(tip.clone()), call)).ok()?;
        match self.interface {
            Interface::GraphQl => payload.value().get_mut("data").map(Value::take),
            Interface::Grpc => {
                let method = Api::whole().by_name(&call.method, call.params[SERVICE].as_str())?;
                chainsim_proto::decode(&method.output, &payload.0).ok()
            }
            _ => Some(payload.value()),
        }
    }

    /// What a subscriber hears as this tip's block joins the chain, and as it leaves.
    pub fn pushes(&self, tip: &Tip, call: &Call) -> Vec<Value> {
        let news = [News::Block(tip.height), News::Orphaned(tip.height)];
        let pushes = self.with(|chain, view| news.map(|news| chain.pushes(&view.at(tip.clone()), call, news)));
        pushes.iter().flatten().map(|payload| payload.value()).collect()
    }

    /// Whether something holds at a tip that was once canonical. The likeliest come first: those during the call, those
    /// at the height that the result itself suggests, those that providers answered from, and the newest few.
    pub fn ever(&self, seen: &Seen, suggested: impl FnOnce() -> Option<u64>, holds: impl Fn(&Tip) -> bool) -> bool {
        let mut tried = BTreeSet::new();
        let mut holds = |tip: Tip| tried.insert(tip.id()) && holds(&tip);
        if holds(self.tip_at(seen.ended)) || holds(self.tip_at(seen.began)) {
            return true;
        }
        let cut = |branch: &Tip, height| (height <= branch.height).then(|| Tip { height, ..branch.clone() });
        if suggested().is_some_and(|height| self.branches().filter_map(|branch| cut(&branch, height)).any(&mut holds)) {
            return true;
        }
        let served = self.model.served_tips(self.chain).into_iter().rev();
        let served = served.filter_map(|block| self.with(|_, view| view.track.once_canonical(block, view.now)));
        let recent = self.branches().take(RECENT_BRANCHES).flat_map(|branch| {
            (branch.height.saturating_sub(RECENT_TIPS)..=branch.height)
                .rev()
                .filter_map(move |height| cut(&branch, height))
        });
        served.chain(recent).any(holds)
    }
}
