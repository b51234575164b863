//! Recovery within a bound once the faults end.

use std::ops::Range;

use chainsim_engine::{Call, Millis, Model, Span};

use super::{Judge, NOTHING_TO_JUDGE, Seen, Wrong};
use crate::clients::ClientSpec;

/// The faults have ended whenever no provider has a field set, and in any case after the run's last change.
struct Recovery {
    model: Model,
    providers: Range<usize>,
    bound: Span,
    start: Millis,
    /// When the latest call began.
    latest: Millis,
    /// A call that failed long after a change that left fields set. It is wrong if that change proves the last.
    suspect: Option<(Millis, Wrong)>,
}

pub(super) fn judge(model: &Model, client: &ClientSpec, bound: Span, start: Millis) -> Box<dyn Judge> {
    let pool = client.pool.as_ref().and_then(|pool| model.topology().pool(pool).ok());
    let providers = pool.map_or(0..model.topology().providers.len(), |pool| pool.providers.clone());
    Box::new(Recovery { model: model.clone(), providers, bound, start, latest: start, suspect: None })
}

impl Recovery {
    /// Sound providers may disagree about a call during which their chain leapt or reorged.
    fn chain_moved_after(&self, at: Millis) -> bool {
        let mut providers = self.model.topology().providers[self.providers.clone()].iter();
        providers.any(|provider| self.model.with_chain(provider.chain, |_, view| view.track.moved_at() > at))
    }

    fn last_change(&self) -> (Millis, bool) {
        let (at, any_set) = self.model.last_change(self.providers.clone());
        (at.max(self.start), any_set)
    }
}

impl Judge for Recovery {
    fn promise(&self) -> String {
        format!("recovery within {} of the faults' end", self.bound)
    }

    fn concerns(&self, _: &Call) -> bool {
        true
    }

    fn see(&mut self, seen: &Seen) -> Result<(), Wrong> {
        self.latest = self.latest.max(seen.began);
        let (changed, any_set) = self.last_change();
        let known = self.suspect.as_ref().is_some_and(|(since, _)| *since == changed);
        if seen.result.is_some() || seen.began < changed + self.bound.0 || known || self.chain_moved_after(seen.began) {
            return Ok(());
        }
        let text = format!("failed, {} after the faults last changed", Span(seen.began - changed));
        match seen.wrong("no_recovery", text) {
            Err(wrong) if any_set => self.suspect = Some((changed, wrong)),
            wrong => return wrong,
        }
        Ok(())
    }

    fn finish(&mut self, end: Millis) -> Result<(), Wrong> {
        let (changed, _) = self.last_change();
        let (due, at) = (changed + self.bound.0, Span(changed - self.start));
        let (kind, text) = match self.suspect.take() {
            Some((since, wrong)) if since == changed => return Err(wrong),
            _ if self.latest >= due => return Ok(()),
            _ if end <= due => {
                (NOTHING_TO_JUDGE, format!("the run ended too soon after the faults last changed, at {at}"))
            }
            _ => ("no_recovery", format!("nothing came from {} on", Span(due - self.start))),
        };
        Err(Wrong { kind, call: None, text })
    }
}
