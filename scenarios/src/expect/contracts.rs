//! Expectations of contracts. They read the chain itself, so no provider's fault touches them.

use chainsim_chains::hathor::{Hathor, Reading, Surprise};
use chainsim_engine::chain::Tip;
use chainsim_engine::{Millis, Model, Refusal};

use super::{Expectation, Verdict};
use crate::file::Spec;

/// A step that repeats may fail many times over.
const MAX_SURPRISES: usize = 10;

fn hathor_chains(model: &Model) -> impl Iterator<Item = usize> {
    let chains = &model.topology().chains;
    (0..chains.len()).filter(|chain| chains[*chain].spec.kind == "hathor")
}

impl Expectation {
    pub fn reading(&self) -> Option<Reading<'_>> {
        let (view, balance) = (self.view.as_ref().map(Reading::View), self.balance.as_ref().map(Reading::Balance));
        view.or(balance).or(self.events.as_ref().map(Reading::Events))
    }

    pub(super) fn check_reading(&self, reading: Reading, spec: &Spec, model: &Model) -> Result<(), Refusal> {
        let mut alone = Self { equals: self.equals.clone(), at: self.at, chain: self.chain.clone(), ..Self::default() };
        match reading {
            Reading::View(view) => alone.view = Some(view.clone()),
            Reading::Balance(balance) => alone.balance = Some(balance.clone()),
            Reading::Events(events) => alone.events = Some(events.clone()),
        }
        let (key, _) = reading.subject();
        if *self != alone {
            return Err(Refusal::of(key, format!("{key} goes only with equals, at and chain; give it its own entry")));
        }
        if let Some((at, end)) = self.at.zip(spec.duration).filter(|(at, end)| at > end) {
            return Err(Refusal::of("at", format!("this is at {at}, after the end at {end}")));
        }
        // A contract may create its tokens and its children only later in the run.
        match self.read(reading, model, None) {
            Err(refusal) if refusal.path.last().is_some_and(|field| field == "token") => Ok(()),
            Err(_) if const_hex::decode_to_array::<_, 32>(reading.subject().1).is_ok() => Ok(()),
            read => read.map(drop),
        }
    }

    /// Reads the chain as it is now, up to the height that it had at a time.
    fn read(&self, reading: Reading, model: &Model, at: Option<Millis>) -> Result<(bool, String), Refusal> {
        let (key, _) = reading.subject();
        let wanted = self.equals.as_ref().ok_or_else(|| Refusal::of(key, format!("{key} needs equals")))?;
        let chain = match (&self.chain, &hathor_chains(model).collect::<Vec<_>>()[..]) {
            (Some(name), _) => model.topology().chain(name).map_err(|refusal| refusal.under("chain"))?,
            (None, [only]) => *only,
            (None, []) => return Err(Refusal::of(key, format!("{key} needs a chain of the kind hathor"))),
            (None, _) => return Err(Refusal::of(key, "several chains have contracts: give chain")),
        };
        model.with_chain(chain, |chain, view| {
            let chain = Hathor::of(chain).ok_or_else(|| Refusal::of("chain", "this chain has no contracts"))?;
            let tip: Tip = at.map_or_else(|| view.tip.clone(), |at| view.track.tip_at(at));
            chain.holds(&view.at(tip), reading, wanted)
        })
    }
}

/// The verdicts on the contracts of a run that began at `start`. Those on calls count as one more entry of `expect`.
pub(crate) fn judge_contracts(spec: &Spec, model: &Model, start: Millis) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    for (index, expectation) in spec.expect.iter().enumerate() {
        let Some(reading) = expectation.reading() else { continue };
        let read = expectation.read(reading, model, expectation.at.map(|at| start + at.0));
        let ((passed, text), (kind, _)) = (read.unwrap_or_else(|refusal| (false, refusal.message)), reading.subject());
        let message = expectation.at.map(|at| format!("at {at}: ")).unwrap_or_default() + &text;
        verdicts.push(Verdict { expectation: index, ..Verdict::of(kind, (passed, message)) });
    }
    for chain in hathor_chains(model) {
        let mut surprises: Vec<Surprise> = model.with_chain(chain, |chain, view| {
            Hathor::of(chain).map(|chain| chain.surprises(view).collect()).unwrap_or_default()
        });
        let more = surprises.drain(surprises.len().min(MAX_SURPRISES)..).count();
        if let Some(last) = surprises.last_mut().filter(|_| more > 0) {
            last.message += &format!("; calls after it that did not end as expected: {more}");
        }
        verdicts.extend(surprises.into_iter().map(|Surprise { kind, sent, message }| Verdict {
            expectation: spec.expect.len(),
            sent: Some(sent),
            ..Verdict::of(kind, (false, message))
        }));
    }
    verdicts
}
