//! Makes a failing plan smaller for as long as it fails in the same way.

use chainsim_engine::{Millis, Span};

use super::menu::Menu;
use super::plan::{Drawn, Plan};
use crate::file::Spec;

/// Times are rounded to the coarsest of these that keeps the failure.
const GRAINS: [Millis; 5] = [600_000, 10_000, 1000, 100, 10];
/// Each pass may open the way for another, but seldom for many.
const MAX_PASSES: usize = 8;

pub(super) struct Shrinker<'a, F> {
    pub menu: &'a Menu,
    pub plan: Plan,
    /// Whether a plan fails as the first did.
    pub fails: F,
}

impl<F: FnMut(&Plan) -> bool> Shrinker<'_, F> {
    /// Keeps a change if the plan is still one that could have been drawn, and still fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Plan)) -> bool {
        let mut plan = self.plan.clone();
        change(&mut plan);
        let fits = |(index, fault): (usize, &Drawn)| {
            self.menu.fits(fault, &plan.faults[..index]) && fault.at + fault.lasting <= plan.duration.0
        };
        let mut kept = plan != self.plan && plan.faults.iter().enumerate().all(fits) && (self.fails)(&plan);
        // A run that is cut short may fail for that alone, such as by making too few calls.
        if kept && plan.faults == self.plan.faults && !plan.faults.is_empty() {
            kept = !(self.fails)(&Plan { faults: Vec::new(), ..plan.clone() });
        }
        if kept {
            self.plan = plan;
        }
        kept
    }

    /// Drops faults, by halves and then one by one, until none can go.
    pub fn drop_faults(&mut self) {
        let mut chunk = self.plan.faults.len();
        while chunk > 0 {
            let (mut first, before) = (0, self.plan.faults.len());
            while first < self.plan.faults.len() {
                if !self.attempt(|plan| drop(plan.faults.drain(first..plan.faults.len().min(first + chunk)))) {
                    first += chunk;
                }
            }
            if chunk > 1 || self.plan.faults.len() == before {
                chunk = if chunk == 1 { 0 } else { chunk.div_ceil(2) };
            }
        }
    }

    /// Also drops clients, and makes each fault mild, early and short, and the run short.
    pub fn polish(&mut self, spec: &Spec) {
        for client in 0..spec.clients.len() {
            self.attempt(|plan| _ = plan.without_clients.insert(client));
        }
        for _ in 0..MAX_PASSES {
            let before = self.plan.clone();
            self.drop_faults();
            let slack = self.plan.faults.iter().map(|fault| fault.at - self.menu.window.start).min().unwrap_or(0);
            let earlier = |plan: &mut Plan, left: Millis| {
                let by = plan.faults.iter().map(|fault| fault.at).min().unwrap_or(0).saturating_sub(left);
                plan.faults.iter_mut().for_each(|fault| fault.at -= by);
            };
            self.lower(self.menu.window.start, self.menu.window.start + slack, earlier);
            for index in 0..self.plan.faults.len() {
                let Drawn { form, at, lasting, .. } = self.plan.faults[index];
                (0..form).any(|form| self.attempt(|plan| plan.faults[index].form = form));
                self.lower(self.menu.window.start, at, |plan, at| plan.faults[index].at = at);
                self.lower(1, lasting, |plan, lasting| plan.faults[index].lasting = lasting);
                let Drawn { at, lasting, .. } = self.plan.faults[index];
                self.lower(1, lasting, |plan, shorter| {
                    let fault = &mut plan.faults[index];
                    (fault.at, fault.lasting) = ((at + lasting).saturating_sub(shorter), shorter);
                });
            }
            if self.plan == before {
                break;
            }
        }
        // A file is refused if it has a step, or reads a contract, after its end.
        let times = spec.timeline.iter().map(|step| step.at).chain(spec.expect.iter().filter_map(|wanted| wanted.at));
        let last_step = times.max().unwrap_or_default().0;
        if !self.plan.faults.is_empty() {
            self.lower(last_step.max(1), self.plan.duration.0, |plan, duration| plan.duration = Span(duration));
        }
    }

    /// Lowers a time from `now` to a round value, no less than `least`: a binary search at the first grain that works.
    fn lower(&mut self, least: Millis, now: Millis, set: impl Fn(&mut Plan, Millis)) {
        // A second is short enough to read, so finer grains only make round what is not.
        for grain in GRAINS.into_iter().filter(|grain| *grain >= 1000 || !now.is_multiple_of(100)) {
            let most = if grain == 1000 { now.div_ceil(grain) } else { now / grain };
            let (mut low, mut high, mut found) = (least.div_ceil(grain), most + 1, false);
            while low < high {
                let middle = low.midpoint(high);
                match middle * grain == now || self.attempt(|plan| set(plan, middle * grain)) {
                    true => (high, found) = (middle, true),
                    false => low = middle + 1,
                }
            }
            if found && grain <= 1000 {
                return;
            } else if found && high * grain < now {
                return self.lower(least, high * grain, set);
            }
        }
    }
}
