//! Holds what a client received against the chain itself. `docs/judging.md` is the manual.
//!
//! Each judge hears a client's calls as they end, and stops at the first that is wrong. They ask the chain through
//! [`Truth`], and all that they know of one kind of chain is in [`kinds`].

mod answers;
mod heads;
mod kinds;
mod logs;
mod recovery;
mod transactions;
mod truth;

use chainsim_engine::{Call, Millis, Model, Refusal, Span, millis};
use serde_json::Value;

use self::truth::Truth;
use crate::clients::{Client, Finished, number};
use crate::expect::{Expectation, Verdict};
use crate::file::Spec;

/// One call and its result. Times are on the model's clock.
struct Seen<'a> {
    number: u64,
    began: Millis,
    ended: Millis,
    /// For a push, the call that opened its subscription.
    call: &'a Call,
    /// `None` if the call failed.
    result: Option<&'a Value>,
}

/// How a promise was broken.
struct Wrong {
    kind: &'static str,
    /// The call that broke it, and when that began.
    call: Option<(u64, Millis)>,
    text: String,
}

impl Seen<'_> {
    fn wrong(&self, kind: &'static str, text: String) -> Result<(), Wrong> {
        Err(Wrong { kind, call: Some((self.number, self.began)), text })
    }
}

trait Judge: Send {
    /// What it holds a client to, in words.
    fn promise(&self) -> String;

    fn concerns(&self, call: &Call) -> bool;

    /// Hears a call that concerns it.
    fn see(&mut self, seen: &Seen) -> Result<(), Wrong>;

    /// The client stopped at `end`.
    fn finish(&mut self, _end: Millis) -> Result<(), Wrong> {
        Ok(())
    }
}

/// A judge during a run.
pub(crate) struct Case {
    /// Its key in `expect`.
    key: &'static str,
    /// The calls that it needs, in words.
    needs: &'static str,
    judge: Box<dyn Judge>,
    /// When the run began.
    start: Millis,
    /// Whether the client has made a call that concerns it. A subscription counts even while it is silent.
    has_matter: bool,
    wrong: Option<Wrong>,
}

impl Case {
    /// The judges that an expectation asks for, or why one of them cannot apply.
    pub fn all(wanted: &Expectation, spec: &Spec, model: &Model, start: Millis) -> Result<Vec<Self>, Refusal> {
        let client = &spec.clients[&wanted.client];
        let since = start + wanted.from.unwrap_or_default().max(client.start).0;
        let truth = || Truth::new(model, spec, client, since);
        let mut cases = Vec::new();
        let mut add = |key, needs, judge: Result<Box<dyn Judge>, String>| {
            let refuse =
                |why: &str| Refusal::of(key, format!("{key} cannot apply to client '{}': {why}", wanted.client));
            let judge = judge.map_err(|why| refuse(&why))?;
            let known = Client::questions(client, model.topology())?;
            let concerned = known.map(|known| known.calls.iter().any(|call| judge.concerns(call)));
            if concerned == Some(false) {
                return Err(refuse(&format!("it needs {needs}")));
            }
            cases.push(Self { key, needs, judge, start, has_matter: !client.subscribe.is_null(), wrong: None });
            Ok(())
        };
        const HEADS: &str = "a call or a subscription that gives the head";
        if wanted.true_answers {
            add("true_answers", "a call whose result follows from the blocks alone", truth().map(answers::judge))?;
        }
        if let Some(age) = wanted.max_head_age {
            add("max_head_age", HEADS, truth().and_then(|truth| heads::fresh(truth, heads::Bound::Age(age))))?;
        }
        if let Some(lag) = wanted.max_head_lag {
            add("max_head_lag", HEADS, truth().and_then(|truth| heads::fresh(truth, heads::Bound::Lag(lag))))?;
        }
        if wanted.monotonic_head {
            add("monotonic_head", HEADS, truth().map(heads::monotonic))?;
        }
        if wanted.complete_logs {
            let judge = truth().and_then(|truth| logs::judge(truth, client.timeout));
            add("complete_logs", "eth_getLogs, follow_logs or a subscription to logs", judge)?;
        }
        if let Some(bound) = wanted.mined_within {
            let judge = truth().and_then(|truth| transactions::judge(truth, bound));
            add("mined_within", "a call that sends a transaction", judge)?;
        }
        if let Some(bound) = wanted.recovers_within {
            add("recovers_within", "a call", Ok(recovery::judge(model, client, bound, start)))?;
        }
        Ok(cases)
    }

    /// Shows each call of a request to each judge that it concerns.
    pub fn hear(cases: &mut [Self], finished: &Finished) {
        if cases.iter().all(|case| case.wrong.is_some()) {
            return;
        }
        let result: Option<Value> =
            finished.last().result.as_ref().ok().map(|text| serde_json::from_slice(text).unwrap_or_default());
        let (number, began, ended) = (finished.number, millis(finished.began), millis(finished.ended));
        for (index, call) in finished.question.calls.iter().enumerate() {
            let result = result.as_ref().map(|result| if finished.question.batch { &result[index] } else { result });
            for case in cases.iter_mut().filter(|case| case.wrong.is_none() && case.judge.concerns(call)) {
                case.has_matter = true;
                case.wrong = case.judge.see(&Seen { number, began, ended, call, result }).err();
            }
        }
    }

    pub fn close(&mut self, end: Millis) -> Verdict {
        let nothing =
            || Wrong { kind: NOTHING_TO_JUDGE, call: None, text: format!("{} needs {}", self.key, self.needs) };
        let wrong = self.wrong.take().or((!self.has_matter).then(nothing)).or_else(|| self.judge.finish(end).err());
        let promise = self.judge.promise();
        match wrong {
            None => Verdict::of(self.key, (true, promise)),
            Some(Wrong { kind, call, text }) => {
                let which = call.map(|(number, at)| format!("call {number} at {} ", Span(at - self.start)));
                let text = format!("{}{text}; wanted {promise}", which.unwrap_or_default());
                Verdict { call: call.map(|(number, _)| number), ..Verdict::of(kind, (false, text)) }
            }
        }
    }
}

/// A promise that was never put to the test does not hold.
const NOTHING_TO_JUDGE: &str = "nothing_to_judge";

/// JSON, cut to a length that suits a sentence.
fn brief(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(72).map_or_else(|| text.clone(), |(cut, _)| format!("{}...", &text[..cut]))
}
