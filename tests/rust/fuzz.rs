//! Valid requests, scenarios and traces, each with one part swapped for something odd. Nothing may panic.

use chainsim::{Scenario, Setup, Value, World, json};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{chainsim, control, example, panics_on_this_thread, request};

const MAX_HEIGHT: u64 = (1 << 53) - 1;
const POOLS: [&str; 8] = ["eth", "btc", "ln", "solana", "sui", "hathor", "rest", "tendermint"];
const SIGHT: &str = "blocks_behind frozen_head head_delay_ms fork_depth earliest_block state_depth store_lag_blocks \
    index_lag_blocks finality_lag_blocks";

struct Mutator(TestRng);

impl Mutator {
    fn new() -> Self {
        Self(TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    }

    fn below(&mut self, count: usize) -> usize {
        self.0.next_u32() as usize % count
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn number(&mut self) -> Value {
        let numbers = json!([0, 1, -1, 0.5, 1u64 << 32, MAX_HEIGHT, i64::MAX, i64::MIN, u64::MAX]);
        self.pick(numbers.as_array().unwrap())
    }

    fn mutate(&mut self, value: &mut Value) {
        let inward = self.below(16) > 0;
        let mut parts: Vec<&mut Value> = match value {
            Value::Array(items) if inward && !items.is_empty() => items.iter_mut().collect(),
            Value::Object(fields) if inward && !fields.is_empty() => fields.values_mut().collect(),
            _ => return *value = self.instead_of(value),
        };
        let chosen = self.below(parts.len());
        self.mutate(parts[chosen]);
    }

    fn instead_of(&mut self, value: &Value) -> Value {
        match (value, self.below(4)) {
            (Value::Number(_), 1..) | (_, 0) => self.number(),
            (Value::String(text), 1) => format!("{}é", &text[..text.floor_char_boundary(self.below(20))]).into(),
            (Value::String(_), 2) => format!("{:#x}", self.number().as_u64().unwrap_or(0)).into(),
            _ => self.pick(&[json!(null), json!(true), json!(""), json!([[]]), json!({}), json!("😀".repeat(500))]),
        }
    }
}

fn every_chain(start: u64, classic: bool) -> Scenario {
    let mut scenario = json!({ "classic": classic, "chains": { "lava": { "kind": "lava", "start": start } } });
    for pool in POOLS {
        scenario["pools"][pool] = match pool {
            "rest" => json!({ "chain": "lava", "providers": 1 }),
            "tendermint" => json!({ "chain": "lava", "providers": 1, "interface": "tendermintrpc" }),
            kind => {
                scenario["chains"][kind] = json!({ "kind": kind, "start": start });
                json!({ "chain": kind, "providers": 1 })
            }
        };
    }
    Scenario::from_json(&scenario, Setup::default()).unwrap()
}

/// A path that ends in `?` is a GET, and takes the values as its query. Any reply will do, but one must come.
async fn ask(world: &World, pool: &str, path: &str, values: &Value) {
    let url = if pool == "control" { world.control_url() } else { world.url(&format!("{pool}:1")).unwrap() };
    let url = url.trim_end_matches('/').to_string() + path;
    if !path.ends_with('?') {
        return drop(request(world, "POST", &url, &[], values.to_string()).await);
    }
    let pair = |(name, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        text.bytes().fold(format!("&{name}="), |pair, byte| pair + &format!("%{byte:02x}"))
    };
    let query: String = values.as_object().into_iter().flatten().map(pair).collect();
    request(world, "GET", &(url + &query), &[], "").await;
}

#[test]
fn no_request_panics_whatever_the_provider_sees() {
    let requests: Vec<(String, String, Value)> = serde_json::from_str(include_str!("fuzz_requests.json")).unwrap();
    let (mut mutator, panics) = (Mutator::new(), panics_on_this_thread());
    let fields: Vec<_> = SIGHT.split_whitespace().collect();
    for (start, classic) in [(0, false), (1000, false), (MAX_HEIGHT - 1, false), (0, true)] {
        every_chain(start, classic).simulate(async |world| {
            for _ in 0..10 {
                world.lift_all().await.unwrap();
                for pool in POOLS {
                    let block = json!({ mutator.pick(&fields): mutator.number() });
                    control(&world, "/scenario", json!({ "providers": { format!("{pool}:1"): block } })).await;
                }
                for (pool, path, values) in &requests {
                    let mut values = values.clone();
                    let part = if values.get("params").is_some() { &mut values["params"] } else { &mut values };
                    (0..mutator.below(3)).for_each(|_| mutator.mutate(part));
                    ask(&world, pool, path, &values).await;
                    assert_eq!(panics_on_this_thread(), panics, "{pool} {path} {values}");
                }
            }
        });
    }
}

fn trace_of(name: &str) -> Vec<Value> {
    let trace = tempfile::NamedTempFile::new().unwrap();
    Scenario::load(example(name)).unwrap().run_traced(trace.reopen().unwrap()).unwrap();
    std::fs::read_to_string(trace.path()).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn text_of(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

#[test]
fn no_scenario_or_trace_panics() {
    let (mut mutator, panics) = (Mutator::new(), panics_on_this_thread());
    for name in ["contracts/auction.yaml", "surfaces/grpc.yaml", "surfaces/websocket.yaml"] {
        let events = trace_of(name);
        for _ in 0..15 {
            let mut scenario = events[0]["scenario"].clone();
            mutator.mutate(&mut scenario);
            let _ = Scenario::from_json(&scenario, Setup::default()).and_then(|scenario| scenario.run());

            // With ports it reads as a recording, whose lines are fed to the model.
            let (mut events, line) = (events.clone(), mutator.below(4));
            events[0]["ports"] = json!([]);
            mutator.mutate(&mut events[line]);
            let trace = text_of(&events);
            chainsim::story(&trace);
            let _ = chainsim::report_page("", &trace, Setup::default());
            let _ = chainsim::replay(trace.clone(), Setup::default());
            assert_eq!(panics_on_this_thread(), panics, "{scenario}\n{trace}");
        }
    }
}

#[test]
fn a_damaged_trace_is_refused_at_its_line() {
    let mut events = trace_of("surfaces/rest.yaml");
    let (whole, folder) = (text_of(&events), tempfile::tempdir().unwrap());
    events[0]["epoch_ms"] = json!(1u64 << 60);
    let damaged = [
        (whole.replacen(r#"{"seq":2,"#, r#"{"seq":2"#, 1), "line 3: this is no event"),
        (whole.replace('\n', "\r"), "its first line is not JSON: trailing characters"),
        (text_of(&events), "line 1: epoch_ms is after the year 9000"),
    ];
    let (file, out) = (folder.path().join("trace.jsonl"), folder.path().join("cut.yaml"));
    for (trace, words) in damaged {
        std::fs::write(&file, trace).unwrap();
        for (status, said) in
            [chainsim(&[&"replay", &file, &"--print"]), chainsim(&[&"replay", &file, &"--scenario", &out])]
        {
            assert!(status == 2 && said.contains(words), "{words}: {said}");
        }
    }
}

#[test]
fn a_replay_ends_at_its_first_difference() {
    let mut events = trace_of("surfaces/rest.yaml");
    let first_verdict = events.iter().position(|event| event["event"] == "verdict").unwrap();
    events[0]["scenario"]["duration"] = json!("36525d");
    let replayed = chainsim::replay(text_of(&events), Setup::default()).unwrap();
    assert_eq!(replayed.difference.unwrap().line, first_verdict + 1);
}
