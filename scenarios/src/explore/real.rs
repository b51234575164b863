//! Exploring a router outside. It is not deterministic, so nothing counts until it has failed twice running.
//!
//! The router keeps its connections and its idea of the head, so there is one world, whose chains go on from run to run.

use std::num::NonZeroU64;
use std::sync::Arc;

use chainsim_engine::Span;
use parking_lot::Mutex;

use super::symptom::{self, Symptoms};
use super::{Finding, Findings, Groups, Menu, Plan, Search, Shrinker};
use crate::{Error, Scenario, ServeOptions, World};

const REST: Span = Span(5000);

impl Scenario {
    /// As [`explore`](Self::explore), on real ports and in real time, so that clients can call a router outside.
    ///
    /// Shrinking only drops faults. If the scenario fails before any has been drawn, that is the one finding.
    pub fn explore_on_real_ports(&self, search: impl Into<Search>, options: &ServeOptions) -> Result<Findings, Error> {
        self.explorable(true)?;
        let (search, menu) = (search.into(), Menu::new(self)?);
        let world = self.on_real_ports(options, None)?;
        world.block_on(world.wait_for_router())?;
        let rest = self.spec.explore.as_ref().and_then(|explore| explore.rest).unwrap_or(REST);
        let play = |plan: &Plan| world.block_on(world.play_again(menu.scenario(&world.scenario, plan), rest));

        let (confirmed, unconfirmed) = (Mutex::new(Groups::default()), Mutex::new(Groups::default()));
        let examine = |plan: Plan| {
            let first = play(&plan);
            let again = if first.is_empty() { Symptoms::new() } else { play(&plan) };
            for (symptom, mut message) in first {
                if !again.contains_key(&symptom) {
                    unconfirmed.lock().add(&menu, symptom, plan.clone(), message);
                    continue;
                }
                let mut passed = Vec::new();
                let fails = |plan: &Plan| {
                    let twice = (!passed.contains(plan))
                        .then(|| play(plan).get(&symptom).and_then(|_| play(plan).remove(&symptom)));
                    passed.push(plan.clone());
                    twice.flatten().map(|latest| message = latest).is_some()
                };
                let mut shrinker = Shrinker { menu: &menu, plan: plan.clone(), fails };
                shrinker.drop_faults();
                let plan = shrinker.plan;
                confirmed.lock().add(&menu, symptom, plan, message);
            }
        };
        examine(Plan { faults: Vec::new(), ..menu.draw(search.seeds.start) });
        let is_sound = confirmed.lock().0.is_empty();
        let explored = match is_sound {
            false => 0,
            true => search.each_seed(1, |seed, progress| {
                examine(menu.draw(seed));
                progress.set_message(format!("{} distinct failures", confirmed.lock().0.len()));
            }),
        };
        let findings = [(confirmed, true), (unconfirmed, false)].into_iter().flat_map(|(groups, confirmed)| {
            groups.into_inner().into_list().into_iter().map(move |(symptom, group)| (symptom, group, confirmed))
        });
        let findings = findings.map(|(symptom, mut group, confirmed)| {
            // The seed drew the faults, and the chains are the world's.
            group.plan.seed = world.seed();
            Finding::new(self, &menu, &symptom, group, confirmed)
        });
        Ok(Findings::new(explored, search.shard, findings.collect()))
    }
}

impl World {
    /// Plays another scenario of the same topology from now, then lifts its faults and rests.
    async fn play_again(&self, mut scenario: Scenario, rest: Span) -> Symptoms {
        let spec = Arc::make_mut(&mut scenario.spec);
        let duration = spec.duration.unwrap_or_default();
        for step in &mut spec.timeline {
            // A step that repeats until the end must not go on into the next run.
            let fitting = step.every.and_then(|every| NonZeroU64::new((duration.0 - step.at.0) / every.0 + 1));
            step.times = step.times.into_iter().chain(fitting).min();
        }
        let (mut world, refused_before) = (self.clone(), self.model().refused_steps().len());
        world.scenario = scenario;
        let played = async {
            world.begin()?;
            world.server().settle().await.map_err(Error::new)?;
            let mut report = world.play().await?;
            report.refused_steps.drain(..refused_before);
            world.lift_all().await?;
            world.advance_time(rest.duration()).await?;
            Ok(report)
        };
        symptom::of(played.await)
    }
}
