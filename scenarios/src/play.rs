//! Plays a scenario's clients against its timeline, and reports what they met.

use std::sync::Arc;
use std::time::Duration;

use chainsim_engine::topology::Topology;
use chainsim_engine::{Millis, Model, Span, millis};
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::task::JoinSet;

use crate::clients::{self, Attempt, Client, Finished, Observer, OwnClients};
use crate::expect::{Tally, Watch, judge_contracts};
use crate::{ClientReport, Error, Failures, Report, World};

/// Failures of more kinds than this are counted as one.
const MAX_REASONS: usize = 100;
/// How long a user's own code may go on after the end.
const OVERTIME: Span = Span(600_000);

/// What your own code gives back. An error fails the run.
pub type OwnResult = Result<(), Box<dyn std::error::Error>>;

/// All that watches one client.
#[derive(Default)]
struct Audience {
    tally: Tally,
    failures: IndexMap<String, Failures>,
    /// With their positions in `expect`.
    watches: Vec<(usize, Watch)>,
}

impl World {
    /// Runs the scenario's clients from now for its duration, and judges its expectations.
    pub async fn play(&self) -> Result<Report, Error> {
        self.scenario.without_own_clients()?;
        self.play_with(async |_, _| Ok(())).await
    }

    /// As [`play`](Self::play), while your own code plays the clients that are marked `own: true`.
    ///
    /// It is an error if the code gives one, or has not returned ten minutes after the end.
    pub async fn play_with(&self, code: impl AsyncFnOnce(World, OwnClients) -> OwnResult) -> Result<Report, Error> {
        let (spec, model) = (&self.scenario.spec, self.model());
        let start = self.now();
        let end = start + self.scenario.playable(self.server().network.is_real())?;
        let (mut audiences, mut running, mut own) = (Vec::new(), JoinSet::new(), OwnClients::default());
        for (name, client) in &spec.clients {
            let about = spec.expect.iter().enumerate().filter(|(_, expectation)| expectation.client == *name);
            let watches = about.map(|(index, expectation)| Ok((index, Watch::new(expectation, spec, model, start)?)));
            let watches = watches.collect::<Result<_, Error>>()?;
            let audience = Arc::new(Mutex::new(Audience { watches, ..Audience::default() }));
            audiences.push((name, audience.clone()));
            let observer: Observer = {
                let (name, model) = (name.clone(), model.clone());
                Arc::new(move |call| audience.lock().see(&name, &call, &model, start))
            };
            match client.own {
                true => own.add(name, client, model.clock(), start..end, observer),
                false => {
                    _ = running.spawn(Arc::new(Client::new(name, client, self.server())?).run(start, end, observer))
                }
            }
        }
        let returned = tokio::time::timeout(end - start + OVERTIME.duration(), code(self.clone(), own)).await;
        let late = |_| Error::new(format!("your code had not returned {OVERTIME} after the end of the scenario"));
        returned.map_err(late)?.map_err(Error::new)?;
        running.join_all().await;
        model.clock().sleep_until(end).await;

        let (mut clients, mut expectations) = (IndexMap::new(), Vec::new());
        for (name, audience) in audiences {
            let mut audience = audience.lock();
            clients.insert(name.clone(), audience.report(model.topology()));
            for (index, watch) in &mut audience.watches {
                expectations.extend(watch.judge(*index, model.topology(), millis(end)));
            }
        }
        expectations.extend(judge_contracts(spec, model, millis(start)));
        expectations.sort_by_key(|verdict| verdict.expectation);
        expectations.iter().for_each(|verdict| model.record("verdict", verdict));
        let refused_steps = model.refused_steps();
        let passed = refused_steps.is_empty() && expectations.iter().all(|verdict| verdict.passed);
        model.record("end", &json!({ "passed": passed }));
        let (seed, digest, virtual_ms) = (self.seed(), self.digest()?, millis(self.now() - start));
        Ok(Report { seed, passed, digest, virtual_ms, clients, expectations, refused_steps })
    }

    /// Waits until the scenario's `wait_for` answers.
    pub(crate) async fn wait_for_router(&self) -> Result<(), Error> {
        let Some(wait) = &self.scenario.spec.wait_for else { return Ok(()) };
        let (uri, url, timeout) = (wait.uri()?, &wait.url, wait.timeout);
        tracing::info!("waiting up to {timeout} for {url}; the providers are at {}/topology", self.control_url());
        let mut last = "no answer".to_string();
        let asking = async {
            while let Err(why) = clients::is_ready(&self.connector(), &uri).await {
                last = why;
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let ready = tokio::time::timeout(timeout.duration(), asking).await;
        ready.map_err(|_| Error::new(format!("wait_for: {url} was not ready after {timeout}: {last}")))
    }
}

/// The trace's `call` event.
#[derive(Serialize)]
struct Called<'a> {
    client: &'a str,
    number: u64,
    ok: bool,
    took_ms: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<&'a str>,
    /// What each attempt that failed met.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    failed: &'a [String],
}

impl Audience {
    fn see(&mut self, client: &str, call: &Finished, model: &Model, start: Duration) {
        let key =
            |attempt: &Attempt| attempt.provider.map(|provider| model.topology().providers[provider].key.as_str());
        let failure = |attempt: &Attempt| {
            let why = attempt.result.as_ref().err()?;
            Some(key(attempt).map_or_else(|| why.clone(), |key| format!("{key}: {why}")))
        };
        let failed: Vec<String> = call.attempts.iter().filter_map(failure).collect();
        let (number, ok, took_ms) = (call.number, call.last().result.is_ok(), millis(call.ended - call.began));
        model.record(
            "call",
            &Called { client, number, ok, took_ms, by: key(call.last()).filter(|_| ok), failed: &failed },
        );
        self.tally.count(call);
        self.watches.iter_mut().for_each(|(_, watch)| watch.see(call));
        if !ok {
            let (mut why, at) = (failed.join("; "), millis(call.began - start));
            if self.failures.len() >= MAX_REASONS && !self.failures.contains_key(&why) {
                why = "other reasons".into();
            }
            let first = Failures { why: why.clone(), count: 0, calls: [number; 2], at_ms: [at; 2] };
            let group = self.failures.entry(why).or_insert(first);
            group.count += 1;
            group.calls = [group.calls[0].min(number), group.calls[1].max(number)];
            group.at_ms = [group.at_ms[0].min(at), group.at_ms[1].max(at)];
        }
    }

    fn report(&self, topology: &Topology) -> ClientReport {
        let Tally { calls, ok, served, .. } = &self.tally;
        let percentiles = [("p50", 50.0), ("p99", 99.0), ("max", 100.0)].into_iter();
        ClientReport {
            calls: *calls,
            ok: *ok,
            failed: calls - ok,
            latency_ms: percentiles.filter_map(|(name, at)| Some((name, self.tally.latency(at)?.0))).collect(),
            served_by: served
                .iter()
                .map(|(provider, calls)| (topology.providers[*provider].key.clone(), *calls))
                .collect(),
            failures: self.failures.values().cloned().collect(),
        }
    }
}
