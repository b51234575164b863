//! No answer that was never true.

use chainsim_engine::Call;
use chainsim_engine::chain::Tip;
use serde_json::Value;

use super::{Judge, Seen, Truth, Wrong, brief};

struct TrueAnswers(Truth);

pub(super) fn judge(truth: Truth) -> Box<dyn Judge> {
    Box::new(TrueAnswers(truth))
}

impl Judge for TrueAnswers {
    fn promise(&self) -> String {
        "only answers that were once true".into()
    }

    fn concerns(&self, call: &Call) -> bool {
        match self.0.subscription {
            Some(_) => self.0.kind.height_in(call).is_some(),
            None => self.0.kind.follows_from_blocks(call),
        }
    }

    fn see(&mut self, seen: &Seen) -> Result<(), Wrong> {
        let (truth, call) = (&self.0, seen.call);
        let Some(result) = seen.result else { return Ok(()) };
        let height = |result: &Value| super::number(result.pointer(truth.kind.height_in(call)?)?);
        if truth.subscription.is_some() {
            return match truth.ever(seen, || height(result), |tip| truth.pushes(tip, call).contains(result)) {
                true => Ok(()),
                false => seen.wrong("untrue_answer", format!("heard {}, which was never true", brief(result))),
            };
        }
        // A height such as the finalized one keeps its distance from the tip.
        let suggested = || {
            let tip = truth.tip_at(seen.ended);
            tip.height.checked_add(height(result)?)?.checked_sub(height(&truth.answer(&tip, call)?)?)
        };
        if truth.ever(seen, suggested, |tip: &Tip| truth.answer(tip, call).as_ref() == Some(result)) {
            return Ok(());
        }
        let text = match truth.answer(&truth.tip_at(seen.ended), call) {
            None => format!("{}, where the chain gives an error", brief(result)),
            Some(now) => {
                let (path, got, now) = difference(String::new(), result, &now);
                let at = if path.is_empty() { path } else { format!(" at {path}") };
                format!("{}{at}, where the chain has {}", brief(got), brief(now))
            }
        };
        seen.wrong("untrue_answer", format!("({}) got {text}", call.method))
    }
}

/// The first place where two values differ, and what each has there.
fn difference<'a>(path: String, got: &'a Value, wanted: &'a Value) -> (String, &'a Value, &'a Value) {
    let inner = match (got, wanted) {
        (Value::Object(_), Value::Object(fields)) => (fields.iter().find(|(name, wanted)| got[name] != **wanted))
            .map(|(name, wanted)| (name.clone(), &got[name], wanted)),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            (0..items.len()).find(|&at| items[at] != others[at]).map(|at| (at.to_string(), &items[at], &others[at]))
        }
        _ => None,
    };
    match inner {
        Some((step, got, wanted)) => difference(format!("{path}/{step}"), got, wanted),
        None => (path, got, wanted),
    }
}
