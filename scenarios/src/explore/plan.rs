//! A fault schedule: how a seed draws one, and the scenario that it makes.

use std::collections::BTreeSet;

use chainsim_engine::chance::{self, Stream};
use chainsim_engine::{Millis, Span};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::menu::Menu;
use crate::Scenario;
use crate::file::{Spec, Step};

/// One fault with its end, or one thing that happens to a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Drawn {
    pub at: Millis,
    /// 0 for a chain.
    pub lasting: Millis,
    pub choice: usize,
    pub form: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Plan {
    pub seed: u64,
    pub faults: Vec<Drawn>,
    pub duration: Span,
    /// The positions of the clients that shrinking has taken out.
    pub without_clients: BTreeSet<usize>,
}

impl Menu {
    pub fn draw(&self, seed: u64) -> Plan {
        let stream = &mut chance::stream(seed, "explore");
        let (mut faulty, mut liars) = (BTreeSet::<usize>::new(), BTreeSet::new());
        for pool in &self.pools {
            let mut providers: Vec<usize> = pool.providers.clone().collect();
            providers.shuffle(stream);
            faulty.extend(&providers[pool.healthy..]);
            liars.extend(providers[pool.healthy..].iter().take(pool.liars));
        }
        let is_open = |choice: &usize| {
            let choice = &self.choices[*choice];
            choice.provider.is_none_or(|provider| if choice.lies { &liars } else { &faulty }.contains(&provider))
        };
        let kinds = self.kinds.iter().map(|kind| kind.clone().filter(is_open).collect());
        let mut kinds: Vec<Vec<usize>> = kinds.filter(|choices: &Vec<usize>| !choices.is_empty()).collect();
        // Most kinds are switched off. A few that come again and again reach corners that a little of each would hide.
        kinds.shuffle(stream);
        kinds.truncate(1 << stream.random_range(0..4u32));

        let mut plan = Plan { seed, faults: Vec::new(), duration: self.duration, without_clients: BTreeSet::new() };
        let wanted = stream.random_range(1..=self.max_faults);
        for _ in 0..4 * wanted {
            let Some(&choice) = kinds.choose(stream).and_then(|choices| choices.choose(stream)) else { break };
            let fault = self.draw_fault(choice, plan.faults.last(), stream);
            plan.faults.extend((plan.faults.len() < wanted && self.fits(&fault, &plan.faults)).then_some(fault));
        }
        plan.faults.sort_unstable();
        plan
    }

    fn draw_fault(&self, choice: usize, previous: Option<&Drawn>, stream: &mut Stream) -> Drawn {
        // Half begin while the one before lasts, since it is faults together that routers are least ready for.
        let at = match previous.filter(|previous| previous.lasting > 0 && stream.random()) {
            Some(previous) => previous.at + stream.random_range(0..previous.lasting),
            None => stream.random_range(self.window.clone()),
        };
        let longest = ((self.window.end - self.window.start) >> stream.random_range(0..4u32)).max(1);
        let lasting = stream.random_range(1..=longest).min(self.window.end - at);
        let (provider, forms) = (self.choices[choice].provider, self.choices[choice].forms.len());
        Drawn { at, lasting: provider.map_or(0, |_| lasting), choice, form: stream.random_range(0..forms) }
    }

    /// Whether a fault is within the window, and its provider has no other at the time.
    pub fn fits<'a>(&self, fault: &Drawn, others: impl IntoIterator<Item = &'a Drawn>) -> bool {
        let provider = |fault: &Drawn| self.choices[fault.choice].provider;
        let apart = |other: &Drawn| other.at + other.lasting <= fault.at || fault.at + fault.lasting <= other.at;
        (self.window.contains(&fault.at) && fault.at + fault.lasting <= self.window.end)
            && others
                .into_iter()
                .all(|other| provider(fault).is_none() || provider(other) != provider(fault) || apart(other))
    }

    pub fn families(&self, plan: &Plan) -> BTreeSet<&'static str> {
        plan.faults.iter().map(|fault| self.choices[fault.choice].family).collect()
    }

    pub fn steps(&self, plan: &Plan) -> Vec<Step> {
        let step = |fault: &Drawn| Step {
            at: Span(fault.at),
            lasting: (fault.lasting > 0).then_some(Span(fault.lasting)),
            ..self.choices[fault.choice].forms[fault.form].clone()
        };
        let mut steps: Vec<Step> = plan.faults.iter().map(step).collect();
        steps.sort_by_key(|step| step.at);
        steps
    }

    /// `base` under a plan. Its expectations keep their positions.
    pub fn scenario(&self, base: &Scenario, plan: &Plan) -> Scenario {
        let mut spec = Spec { seed: plan.seed, duration: Some(plan.duration), explore: None, ..(*base.spec).clone() };
        spec.timeline.extend(self.steps(plan));
        plan.without_clients.iter().rev().for_each(|client| drop(spec.clients.shift_remove_index(*client)));
        Scenario::unchecked(spec, base.setup.clone())
    }
}
