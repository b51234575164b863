//! Searches fault schedules for those that break a scenario's expectations. `docs/exploring.md` is the manual.
//!
//! ```text
//! menu -> plan: a seed draws faults -> play -> symptom -> shrink: drop faults -> group -> shrink: polish -> findings
//! ```
//!
//! Up to the grouping, all depends on one seed alone, and after it on a group's lowest seed. So neither threads nor
//! shards can change what is found.

mod findings;
mod menu;
mod plan;
mod processes;
mod real;
mod search;
mod shrink;
mod spec;
mod symptom;

use std::collections::{BTreeMap, BTreeSet};

use chainsim_engine::Refusal;
pub use findings::{Finding, Findings};
use parking_lot::Mutex;
pub(crate) use processes::Part;
pub use search::{Search, Shard};
pub(crate) use spec::ExploreSpec;

use self::menu::Menu;
use self::plan::Plan;
use self::shrink::Shrinker;
use self::symptom::{Symptom, Symptoms};
use crate::{Error, OwnClients, OwnResult, Scenario, World};

/// Failures are equal when they have one symptom, and need the same families of fault.
#[derive(Default)]
struct Groups(BTreeMap<(Symptom, BTreeSet<&'static str>), Group>);

struct Group {
    families: BTreeSet<&'static str>,
    seeds: BTreeSet<u64>,
    /// The lowest seed's, with no fault to spare.
    plan: Plan,
    message: String,
}

impl Groups {
    fn add(&mut self, menu: &Menu, symptom: Symptom, plan: Plan, message: String) {
        let families = menu.families(&plan);
        let first = || Group {
            families: families.clone(),
            seeds: BTreeSet::new(),
            plan: plan.clone(),
            message: message.clone(),
        };
        let group = self.0.entry((symptom, families.clone())).or_insert_with(first);
        group.seeds.insert(plan.seed);
        if plan.seed < group.plan.seed {
            (group.plan, group.message) = (plan, message);
        }
    }

    fn into_list(self) -> Vec<(Symptom, Group)> {
        self.0.into_iter().map(|((symptom, _), group)| (symptom, group)).collect()
    }
}

impl Scenario {
    /// Plays the scenario under the faults that each seed draws, and shrinks each distinct failure.
    ///
    /// ```
    /// let scenario = chainsim::Scenario::parse("
    ///     duration: 20s
    ///     chains: { main: { kind: eth, block_time: 2s } }
    ///     pools: { eth: { chain: main, providers: 3 } }
    ///     clients: { reader: { pool: eth, call: { method: eth_blockNumber }, attempts: 3 } }
    ///     expect: [{ client: reader, monotonic_head: true }]
    ///     explore: { faults: [behind] }
    /// ")?;
    /// let findings = scenario.explore(0..10)?;
    /// assert_eq!(findings.failures[0].steps.len(), 1, "{findings}");
    /// # Ok::<_, chainsim::Error>(())
    /// ```
    pub fn explore(&self, search: impl Into<Search>) -> Result<Findings, Error> {
        self.explorable(false)?;
        self.explore_with(search, async |_, _| Ok(()))
    }

    /// As [`explore`](Self::explore), while your own code runs as in [`run_with`](Self::run_with). Its errors and
    /// panics are failures too. It is called many times, on several threads, and must do the same for the same seed.
    pub fn explore_with(
        &self,
        search: impl Into<Search>,
        code: impl AsyncFn(World, OwnClients) -> OwnResult + Sync,
    ) -> Result<Findings, Error> {
        self.playable(false)?;
        let (mut search, menu): (Search, _) = (search.into(), Menu::new(self)?);
        // Python runs one blueprint at a time, so more threads would only contend for it.
        if !self.setup.library.loaded.is_empty() {
            search.threads.get_or_insert(std::num::NonZeroUsize::MIN);
        }
        let play = |plan: &Plan| {
            let scenario = menu.scenario(self, plan);
            symptom::catching(|| scenario.in_virtual_time(None, async |world| world.play_with(&code).await))
        };

        let groups = Mutex::new(Groups::default());
        let explored = search.each_seed(search.threads(), |seed, progress| {
            let (plan, mut played) = (menu.draw(seed), BTreeMap::<Plan, Symptoms>::new());
            let symptoms = play(&plan);
            for (symptom, message) in symptoms {
                let fails =
                    |plan: &Plan| played.entry(plan.clone()).or_insert_with(|| play(plan)).contains_key(&symptom);
                let mut shrinker = Shrinker { menu: &menu, plan: plan.clone(), fails };
                shrinker.drop_faults();
                let (plan, mut groups) = (shrinker.plan, groups.lock());
                groups.add(&menu, symptom, plan, message);
                progress.set_message(format!("{} distinct failures", groups.0.len()));
            }
        });

        let failures = search.each_failure(groups.into_inner().into_list(), |(symptom, mut group)| {
            let fails = |plan: &Plan| play(plan).contains_key(&symptom);
            let mut shrinker = Shrinker { menu: &menu, plan: group.plan.clone(), fails };
            shrinker.polish(&self.spec);
            let again = play(&shrinker.plan).remove(&symptom);
            let confirmed = again.is_some();
            (group.plan, group.message) = (shrinker.plan, again.unwrap_or(group.message));
            Finding::new(self, &menu, &symptom, group, confirmed)
        });
        Ok(Findings::new(explored, search.shard, failures))
    }

    /// Refuses a scenario that cannot be explored with its built-in clients alone.
    pub(crate) fn explorable(&self, on_real_ports: bool) -> Result<(), Error> {
        self.without_own_clients().and(self.playable(on_real_ports))?;
        match self.spec.expect.is_empty() {
            true => Err(Error::new("there is nothing to break: add an `expect`, such as true_answers: true")),
            false => Ok(Menu::new(self).map(drop)?),
        }
    }

    /// Refuses an `explore` block that could not be followed.
    pub(crate) fn check_explore(&self) -> Result<(), Refusal> {
        self.spec.explore.iter().try_for_each(|_| Menu::new(self).map(drop)).map_err(|why| why.under("explore"))
    }
}
