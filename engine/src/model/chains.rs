//! Keeps each chain in step with its track, and carries out the commands that move one.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::State;
use crate::chain::{BlockId, Chain, MAX_HEIGHT, Tip, Track, View};
use crate::faults::Settings;
use crate::schedule::{Event, Slot};
use crate::topology::family_and_head;
use crate::{Advance, Millis, Object, Refusal, Reorg, unknown_name};

const MAX_PER_SECOND: f64 = 1e6;
const MAX_SERVED_TIPS: usize = 8192;

pub(super) struct Running {
    pub chain: Box<dyn Chain>,
    pub healthy: Arc<Settings>,
    /// The canonical chain as this one last heard of it.
    followed: Tip,
    next_block: Option<Slot>,
    /// The tips that providers have answered from, oldest first.
    pub served: IndexSet<BlockId>,
}

impl Running {
    pub fn new(index: usize, chain: Box<dyn Chain>, track: &Track) -> Result<Self, Refusal> {
        let healthy = Arc::new(Settings::healthy(index, chain.quirks(Object::new())?));
        Ok(Self { chain, healthy, followed: track.tip_at(0), next_block: None, served: IndexSet::new() })
    }

    pub fn note_served(&mut self, tip: BlockId) {
        if self.served.last() != Some(&tip) && self.served.insert(tip) && self.served.len() > MAX_SERVED_TIPS {
            self.served.drain(..MAX_SERVED_TIPS / 2);
        }
    }
}

impl State {
    pub(super) fn track(&self, chain: usize) -> &Track {
        &self.tracks[self.topology.chains[chain].track]
    }

    pub(super) fn canonically<T>(&mut self, chain: usize, read: impl FnOnce(&mut dyn Chain, &View) -> T) -> T {
        let (info, running) = (&self.topology.chains[chain], &mut self.chains[chain]);
        let interface = info.profile.interfaces[0];
        let view = View::new(&self.tracks[info.track], self.now, interface, View::NOBODY, &running.healthy);
        read(running.chain.as_mut(), &view)
    }

    /// Tells a chain of the blocks that were made or replaced since it last heard.
    pub(super) fn sync(&mut self, chain: usize) {
        let tip = self.track(chain).tip_at(self.now);
        let is_due = self.chains[chain].chain.due_at().is_some_and(|at| at <= self.now);
        if is_due || tip.id() != self.chains[chain].followed.id() {
            let before = std::mem::replace(&mut self.chains[chain].followed, tip);
            for (event, fields) in self.canonically(chain, |chain, view| chain.follow(&before, view)) {
                self.record(event, &fields);
            }
        }
    }

    /// Brings a chain and its subscribers up to date, and schedules its next block if anything waits for one.
    pub(super) fn refresh(&mut self, chain: usize) {
        self.sync(chain);
        self.refreshed.notify_waiters();
        let heard = self.publish(chain);
        let mined = self.chains[chain].chain.awaits_block().then(|| self.track(chain).next_move(self.now)).flatten();
        self.schedule_block(chain, [heard, mined, self.chains[chain].chain.due_at()].into_iter().flatten().min());
    }

    /// Schedules a chain's next block, unless it already is for that time or sooner.
    pub(super) fn await_block(&mut self, chain: usize, due: Option<Millis>) {
        self.schedule_block(chain, self.chains[chain].next_block.map(|(at, _)| at).into_iter().chain(due).min());
    }

    fn schedule_block(&mut self, chain: usize, due: Option<Millis>) {
        let slot = &mut self.chains[chain].next_block;
        if slot.map(|(at, _)| at) != due {
            self.schedule.replace(slot, due, Event::Block { chain });
            self.rescheduled.notify_one();
        }
    }

    pub(super) fn announce_block(&mut self, chain: usize) {
        self.chains[chain].next_block = None;
        let height = self.track(chain).tip_at(self.now).height;
        if self.trace.is_some() && height != self.chains[chain].followed.height {
            self.record("block", &json!({ "chain": self.topology.chain_name(chain), "height": height }));
        }
        self.refresh(chain);
    }

    /// The chain whose head a command moves.
    fn movable(&self, name: &str) -> Result<usize, Refusal> {
        let chain = self.topology.chain(name).map_err(|refusal| refusal.under("chain"))?;
        match &self.topology.chains[chain].spec.follows {
            Some(leader) => {
                Err(Refusal::of("chain", format!("chain '{name}' has no advanceable head: it follows '{leader}'")))
            }
            None => Ok(chain),
        }
    }

    fn check_room(&self, chain: usize, blocks: u64) -> Result<(), Refusal> {
        let fits = blocks <= MAX_HEIGHT - self.track(chain).tip_at(self.now).height;
        fits.then_some(()).ok_or_else(|| Refusal::of("blocks", format!("blocks would take the head past {MAX_HEIGHT}")))
    }

    pub(super) fn advance(&mut self, advance: &Advance) -> Result<Value, Refusal> {
        let topology = self.topology.clone();
        let name = topology.meant(advance.chain.as_deref(), advance.pool.as_deref())?;
        let (family, head) = family_and_head(name);
        let heads = topology.chains.keys().map(|chain| (family_and_head(chain), chain.as_str()));
        let heads: Vec<_> =
            heads.filter(|((of, _), _)| *of == family).map(|((_, head), chain)| (head, chain)).collect();
        let head_names = || heads.iter().map(|(head, _)| *head);
        let moves = advance.blocks > 0 || advance.per_second.is_some();
        let chosen = match (advance.head.as_deref().or((family != name).then_some(head)), &heads[..]) {
            (_, []) => {
                return Err(topology.chain(name).expect_err("a chain is one of its family's heads").under("chain"));
            }
            (Some(head), _) => Some(*heads.iter().find(|(known, _)| *known == head).ok_or_else(|| {
                Refusal::of(
                    "head",
                    format!("chain '{family}' has no head '{head}': {}", unknown_name(head, head_names())),
                )
            })?),
            (None, [only]) => Some(*only),
            (None, _) if moves => {
                let heads = head_names().collect::<Vec<_>>().join(", ");
                return Err(Refusal::of("chain", format!("chain '{family}' has several heads; give head: {heads}")));
            }
            (None, _) => None,
        };
        if let Some((_, name)) = chosen {
            let chain = self.movable(name)?;
            self.check_room(chain, advance.blocks)?;
            if advance.per_second.is_some_and(|rate| !(0.0..=MAX_PER_SECOND).contains(&rate)) {
                return Err(Refusal::of("per_second", format!("per_second is a number from 0 to {MAX_PER_SECOND}")));
            }
            if moves {
                self.tracks[chain].advance(self.now, advance.blocks, advance.per_second);
            }
        }
        let height = |name| topology.chain(name).ok().map(|chain| self.track(chain).tip_at(self.now).height);
        Ok(json!({
            "chain": family,
            "head_name": chosen.map(|(head, _)| head),
            "heads": heads.iter().map(|(head, chain)| (head.to_string(), height(chain).into())).collect::<Object>(),
            "head": chosen.and_then(|(_, chain)| height(chain)),
        }))
    }

    pub(super) fn reorg(&mut self, reorg: &Reorg) -> Result<Value, Refusal> {
        let topology = self.topology.clone();
        let name = topology.meant(reorg.chain.as_deref(), reorg.pool.as_deref())?;
        let chain = self.movable(name)?;
        let height = self.track(chain).tip_at(self.now).height;
        match topology.chains[chain].profile.max_reorg_depth.min(height) {
            0 => {
                let option = self.chains[chain].chain.finality_option();
                let unless =
                    option.map(|option| format!(", unless the scenario gives it {option}")).unwrap_or_default();
                let why = format!("chain '{name}' has no reorgs: all its blocks are final{unless}");
                return Err(Refusal::of("chain", why));
            }
            deepest if !(1..=deepest).contains(&reorg.depth) => {
                return Err(Refusal::of("depth", format!("depth is from 1 to {deepest}: older blocks are final")));
            }
            _ => self.check_room(chain, reorg.blocks)?,
        }
        // What was waiting is mined on the old branch first, so that the reorg has it to undo.
        self.sync(chain);
        self.tracks[chain].reorg(self.now, reorg.depth);
        self.tracks[chain].advance(self.now, reorg.blocks, None);
        let (depth, head) = (reorg.depth, height + reorg.blocks);
        Ok(json!({ "chain": name, "depth": depth, "common_ancestor": height - depth, "head": head }))
    }

    /// Hands a chain one of its own commands. The body's `chain` says which, where several know the verb.
    pub(super) fn command_chain(&mut self, verb: &str, body: &Object) -> Result<Value, Refusal> {
        let mut body = body.clone();
        let chains = &self.topology.chains;
        let chain = match body.shift_remove("chain") {
            Some(Value::String(name)) => self.topology.chain(&name).map_err(|refusal| refusal.under("chain"))?,
            Some(_) => return Err(Refusal::of("chain", "chain must be a string")),
            None => {
                let mut able = (0..chains.len()).filter(|&chain| chains[chain].profile.commands.contains(&verb));
                match (able.next(), able.next()) {
                    (Some(only), None) => only,
                    (None, _) => return Err(Refusal::new(format!("no chain here has the command '{verb}'"))),
                    _ => return Err(Refusal::new(format!("several chains have the command '{verb}': give chain"))),
                }
            }
        };
        self.sync(chain);
        self.canonically(chain, |chain, view| chain.command(view, verb, &body))
    }

    /// Returns a track to its start, with every chain that is on it.
    pub(super) fn rewind(&mut self, track: usize) {
        self.tracks[track].reset(self.now);
        for chain in (0..self.chains.len()).filter(|&chain| self.topology.chains[chain].track == track) {
            self.chains[chain].chain.reset();
            self.chains[chain].followed = self.tracks[track].tip_at(self.now);
            self.subscriptions.forget_places_on(chain);
        }
    }
}
