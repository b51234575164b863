//! `chainsim run` and `chainsim replay`, and the files that they read.

use std::fs;
use std::path::PathBuf;

use chainsim::{Scenario, Value};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::support::{chainsim, command, example};

fn failover() -> String {
    fs::read_to_string(example("failover.yaml")).unwrap()
}

fn saved(text: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("scenario.yaml");
    fs::write(&file, text).unwrap();
    (folder, file)
}

fn run_json(text: &str) -> Value {
    serde_json::from_str(&chainsim(&[&"run", &saved(text).1, &"--json"]).1).unwrap()
}

#[test]
fn the_failover_scenario_passes_and_its_digest_is_its_traces() {
    let (folder, file) = saved(failover());
    let trace = folder.path().join("trace.jsonl");
    let (status, printed) = chainsim(&[&"run", &file, &"--json", &"--trace", &trace]);
    let report: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(
        (status, &report["passed"], &report["seed"], &report["virtual_ms"]),
        (0, &true.into(), &7.into(), &600_000.into())
    );
    assert_eq!(["calls", "ok", "failed"].map(|key| &report["clients"]["reader"][key]), [600, 600, 0]);
    let digest: String = Sha256::digest(fs::read(trace).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(report["digest"], digest);
}

#[test]
fn with_one_attempt_it_fails_and_says_which_calls_and_why() {
    let (status, printed) = chainsim(&[&"run", &saved(failover().replace("attempts: 3", "attempts: 1")).1]);
    assert_eq!(status, 1);
    assert!(printed.contains("180 of calls 61 to 240, from 1m to 3m 59s: eth:1: timed out after 2s"), "{printed}");
    assert!(printed.contains("FAIL reader: success rate 70%, wanted at least 100%"), "{printed}");
}

#[test]
fn expectations_measure_latency_and_who_served_within_a_window() {
    let expect = "expect:
  - { client: reader, until: 1m, calls: { min: 60, max: 60 }, served_by: { 'eth:1': { min: 1 } }, latency: { p50: { max: 80ms } } }
  - { client: reader, from: 2m, until: 4m, served_by: { 'eth:2': { min: 0.5 } }, latency: { min: { min: 2s }, p99: { max: 1s } } }
  - { client: reader, saw: [connection refused, nonsense], never_saw: [HTTP 503, timed out] }
  - { client: reader, from: 1h, success_rate: { min: 0 } }";
    let report = run_json(&(failover().split("expect:").next().unwrap().to_string() + expect));
    let verdicts: Vec<_> =
        report["expectations"].as_array().unwrap().iter().map(|verdict| verdict["passed"] == true).collect();
    assert_eq!(verdicts, [true, true, true, true, false, false, true, false, true, false, false]);
}

#[test]
fn a_bad_file_is_refused_at_its_line() {
    let cases = [
        ("timeout: 2s", "timeuot: 2s", "did you mean 'timeout'"),
        ("duration: 10m", "duratoin: 10m", "did you mean 'duration'"),
        ("every: 1s", "every: 1", "a duration reads"),
        ("attempts: 3", "attempts: 0", "1 or more"),
        ("kind: eth", "kind: ehh", "unknown kind"),
        ("block_time: 12s", "blocktime: 12s", "did you mean 'block_time'"),
        ("chain: mainnet, providers", "chain: mainent, providers", "did you mean 'mainnet'"),
        ("5ms..40ms", "40ms..5ms", "shorter"),
        ("pool: eth", "pool: btc", "no pool 'btc'"),
        ("method: eth_blockNumber", "metod: eth_blockNumber", "did you mean 'method'"),
        ("mode: hang", "mode: hung", "did you mean 'hang'"),
        ("mode: hang", "responses: { a: { reslt: 1 } }", "did you mean 'result'"),
        ("\"eth:2\"", "\"eth:4\"", "no provider '4'"),
        ("advance:", "advnace:", "did you mean 'advance'"),
        ("at: 4m", "at: 11m", "after the end"),
        ("reset: {}", "reset: {}, advance: {}", "one command"),
        ("client: reader", "client: writer", "no client 'writer'"),
        ("min: 1.0", "min: 99", "from 0 to 1"),
        ("seed: 7", "version: 2", "version 2"),
        ("duration: 10m", "seed: 8", "duplicate"),
        ("providers: 3 }", "providers: 3 ]", ""),
        ("kind: eth", "kind: cosmos", "did you mean 'lava'"),
        ("seed: 7", "wait_for: { url: 'https://127.0.0.1:1' }", "url must be http://"),
        ("pool: eth", "url: http://127.0.0.1:1\n    websocket: true", "must be ws://"),
    ];
    for (old, new, words) in cases {
        let line = failover().lines().position(|line| line.contains(old)).unwrap() + 1;
        let (status, printed) = chainsim(&[&"run", &saved(failover().replacen(old, new, 1)).1]);
        assert!(
            status == 2 && printed.contains(&format!("scenario.yaml:{line}:")) && printed.contains(words),
            "{new}: {printed}"
        );
    }
}

#[test]
fn files_that_are_no_scenario_or_too_much_are_refused() {
    let laughs =
        (1..30).fold("a0: &a0 [x, x]\n".to_string(), |text, n| format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let utf16: Vec<u8> = "\u{feff}seed: 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        (b"".to_vec(), "mapping"),
        (b"seed: 1".to_vec(), "needs a duration"),
        (utf16, "UTF-8"),
        (laughs.into(), "a million nodes"),
        (vec![b'['; 100_000], "32 levels"),
        (vec![b' '; 33 << 20], "32 MiB"),
        (br#"{"chainsim_trace":1}"#.to_vec(), "this is a trace"),
    ];
    for (bytes, words) in files {
        let (status, printed) = chainsim(&[&"run", &saved(bytes).1]);
        assert!(status == 2 && printed.contains(words), "{words}: {printed}");
    }
    let (_folder, file) = saved(failover());
    assert_eq!(chainsim(&[&"run", &file, &"--trace", &file]).0, 2);
    assert_eq!(fs::read_to_string(file).unwrap(), failover());
}

#[test]
fn a_comment_in_json_is_refused_and_never_read_as_a_value() {
    let json = |inner: &str| {
        let client = format!(r#"{{"pool": "eth-sim", "call": {{"method": "a//b", "params": ["é",{inner} 1]}}}}"#);
        Scenario::parse(&format!("{{\"duration\": \"1s\",\r\n\"clients\": {{\"c\": {client}}}}}")).map(drop)
    };
    assert_eq!((json(""), json(" # one\n")), (Ok(()), Ok(())));
    for comment in [" // one\n", " /* one */"] {
        let error = json(comment).unwrap_err().to_string();
        assert!(error.starts_with("scenario:2:81: JSON has no comments"), "{error}");
    }
}

#[test]
fn a_cosmos_pool_is_found_under_its_name() {
    let text = "{ duration: 1s, clients: { c: { pool: cosmos-sim-rest, call: { get: / } } } }";
    assert!(Scenario::parse(text).err().unwrap().to_string().contains("did you mean 'lava-sim-rest'"));
}

#[test]
fn flags_and_clients_that_would_do_nothing_are_named() {
    for command in ["run", "explore"] {
        let (status, printed) = chainsim(&[&command, &example("failover.yaml"), &"--port-offset", &"5"]);
        assert!(status == 2 && printed.contains("--real"), "{printed}");
    }
    let (_, printed) = chainsim(&[&"run", &saved(failover().replace("every: 1s", "start: 1h")).1]);
    assert!(printed.contains("client 'reader' starts at 1h, and the run ends at 10m"), "{printed}");
}

#[test]
fn the_commands_that_a_failed_run_suggests_work() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("it's; $bad.yaml"), failover().replace("attempts: 3", "attempts: 1")).unwrap();
    let run = |words: &[String]| command().args(words).current_dir(&folder).output().unwrap();
    let printed = String::from_utf8(run(&["run".into(), "it's; $bad.yaml".into()]).stdout).unwrap();
    let words = shlex::split(printed.split_once("to see why: ").unwrap().1).unwrap();
    let statuses: Vec<_> = words.split(|word| word == ";").map(|words| run(&words[1..]).status.code()).collect();
    assert!(statuses == [Some(1), Some(0)] && folder.path().join("report.html").exists(), "{printed}");
}

#[test]
fn a_file_saved_another_way_gives_the_same_digest() {
    let digest = run_json(&failover())["digest"].take();
    let as_json: Value = serde_saphyr::from_str(&failover()).unwrap();
    let tabbed = format!("{as_json:#}").replace("  ", "\t");
    for text in [
        format!("\u{feff}{}", failover().replace('\n', "  \r\n")),
        format!("---\n{}", failover().replace("12s", "12 s")),
        tabbed,
    ] {
        assert_eq!(run_json(&text)["digest"], digest);
    }
}

#[test]
fn hex_in_a_file_stays_as_it_is_written() {
    let text =
        failover().replace("{ method: eth_blockNumber }", "{ method: eth_getBlockByNumber, params: [0x10, false] }");
    assert_eq!(run_json(&text.replace("10m", "4m"))["passed"], true);
}

#[test]
fn a_replay_is_the_same_until_the_event_that_was_edited() {
    let (folder, file) =
        saved(failover().replace(
            "    attempts: 3",
            "    attempts: 3\n    headers: { Authorization: Bearer s3cret, X-Odd: s3cret }",
        ));
    let trace = folder.path().join("trace.jsonl");
    chainsim(&[&"run", &file, &"--seed", &"11", &"--trace", &trace]);
    let text = fs::read_to_string(&trace).unwrap();
    assert!(!text.contains("s3cret"));
    let replay = |text: String| chainsim(&[&"replay", &saved(text).1]);
    assert_eq!(
        replay(format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))),
        (0, format!("the same: {} events, seed 11\n", text.lines().count() - 1))
    );
    let (status, printed) = replay(text.replacen(r#""id":3,"#, r#""id":4,"#, 1));
    assert!(status == 1 && printed.starts_with("event 5 (line 6) differs"), "{printed}");
    assert_eq!(replay(text[..text.len() / 2].into()).0, 1);
    assert_eq!(replay(text.replace(r#""chainsim_trace":1"#, r#""chainsim_trace":2"#)).0, 2);
    assert_eq!(replay(failover()).0, 2);
}

#[test]
fn each_seed_has_one_digest_in_any_process_and_no_other_seed_has_it() {
    let text = failover()
        .replace("10m", "5m")
        .replace("every: 1s", "every: 7s")
        .replace("mode: hang", "error_probability: 0.5");
    let (_folder, file) = saved(&text);
    let scenario = Scenario::parse(&text).unwrap();
    let mut runs = std::collections::BTreeSet::new();
    for seed in 0..25 {
        let other: Value =
            serde_json::from_str(&chainsim(&[&"run", &file, &"--json", &"--seed", &seed.to_string()]).1).unwrap();
        assert_eq!(other["digest"], scenario.clone().seed(seed).run().unwrap().digest);
        // The header names the seed, so it is the events that must differ.
        let events = scenario.clone().seed(seed).simulate(async |world| (world.play().await, world.trace()).1);
        assert!(runs.insert(events));
    }
}

#[test]
fn adding_a_client_does_not_move_anothers_draws() {
    let second = "clients:\n  other: { pool: eth, every: 300ms, call: { method: eth_chainId } }";
    assert_eq!(
        run_json(&failover())["clients"]["reader"],
        run_json(&failover().replace("clients:", second))["clients"]["reader"]
    );
}

#[test]
fn the_same_file_plays_on_real_ports() {
    let short =
        failover().replace("10m", "1s").replace("every: 1s", "every: 50ms").replace("timeout: 2s", "timeout: 500ms");
    let short = ["1m", "2m", "3m", "4m"]
        .iter()
        .zip([225, 425, 625, 825])
        .fold(short, |text, (old, ms)| text.replace(&format!("at: {old}"), &format!("at: {ms}ms")));
    let (folder, file) = saved(short);
    let trace = folder.path().join("trace.jsonl");
    let (status, printed) = chainsim(&[&"run", &file, &"--real", &"--trace", &trace]);
    assert!(status == 0 && printed.contains("20 calls, 20 ok") && printed.contains("eth:3 ("), "{printed}");
    assert_eq!(chainsim(&[&"replay", &trace]).0, 0);
}

#[test]
fn the_schema_and_completions_are_printed() {
    let schema: Value = serde_json::from_str(&chainsim(&[&"schema"]).1).unwrap();
    assert!(schema["properties"]["timeline"].is_object() && schema.to_string().contains("port_closed"));
    assert!(chainsim(&[&"completions", &"bash"]).1.contains("--port-offset"));
}
