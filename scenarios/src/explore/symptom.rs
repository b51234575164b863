//! What went wrong in one run, in a form that tells whether two runs went wrong alike.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Error, Report};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symptom {
    /// The position in `expect` of the entry that did not hold.
    pub expectation: Option<usize>,
    /// A verdict's kind, or `panic`, `error` or `refused_step`.
    pub kind: &'static str,
    /// Where a panic was, or an error's words without its numbers.
    detail: String,
}

/// Each with its message.
pub(super) type Symptoms = BTreeMap<Symptom, String>;

pub(super) fn of(played: Result<Report, Error>) -> Symptoms {
    let other = |kind, message: String| {
        let words = message.split_whitespace().filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
        (Symptom { expectation: None, kind, detail: words.collect() }, message)
    };
    let report = match played {
        Ok(report) => report,
        Err(error) => return [other("error", error.to_string())].into(),
    };
    let failed = report.expectations.into_iter().filter(|verdict| !verdict.passed).map(|verdict| {
        (Symptom { expectation: Some(verdict.expectation), kind: verdict.kind, detail: String::new() }, verdict.message)
    });
    failed.chain(report.refused_steps.into_iter().map(|why| other("refused_step", why))).collect()
}

thread_local! {
    /// While this thread explores: the run's first panic, if it has had one.
    static PANIC: RefCell<Option<Symptoms>> = const { RefCell::new(None) };
}

/// Plays on this thread. A panic is a symptom, even in a spawned task, and is not printed: shrinking repeats it often.
pub(super) fn catching(play: impl FnOnce() -> Result<Report, Error>) -> Symptoms {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let noted = PANIC.try_with(|panics| {
                let mut panics = panics.borrow_mut();
                let detail = info.location().map(ToString::to_string).unwrap_or_default();
                let message = format!("panicked at {detail}: {}", info.payload_as_str().unwrap_or_default());
                if let Some(panics) = panics.as_mut().filter(|panics| panics.is_empty()) {
                    panics.insert(Symptom { expectation: None, kind: "panic", detail }, message);
                }
                panics.is_some()
            });
            if noted != Ok(true) {
                usual(info);
            }
        }));
    });
    PANIC.set(Some(Symptoms::new()));
    let played = panic::catch_unwind(AssertUnwindSafe(play));
    match PANIC.take().filter(|panics| !panics.is_empty()) {
        Some(panics) => panics,
        // Someone has since set a hook of their own.
        None => of(played.unwrap_or_else(|_| Err(Error::new("it panicked")))),
    }
}
