//! The judges: each catches its fault, is silent on honest providers, and refuses where it cannot apply.

use chainsim::{Report, Scenario, json};
use proptest::prelude::*;

use crate::support::{ms, secs};

const HEAD: &str = "call: { method: eth_blockNumber }";
const BLOCK: &str = "call: { method: eth_getBlockByNumber, params: [latest, false] }";
const NEW_HEADS: &str = "subscribe: { method: eth_subscribe, params: [newHeads] }";
const LOGS: &str = "subscribe: { method: eth_subscribe, params: [logs, {}] }, timeout: 3s";
const FOLLOW: &str = "follow_logs: {}";
const SEND: &str = "send_from: 0, every: 8s";

fn text(client: &str, timeline: &str, expect: &str) -> String {
    format!(
        "duration: 40s
chains: {{ main: {{ kind: eth, block_time: 2s }}, other: {{ kind: eth, start: 30000000, chain_id: 5 }} }}
pools: {{ eth: {{ chain: main, providers: 2 }} }}
network: {{ latency: 5ms..40ms }}
clients: {{ c: {{ pool: eth, {client} }} }}
timeline: [{timeline}]
expect: [{{ client: c, {expect} }}]"
    )
}

fn run(client: &str, timeline: &str, expect: &str) -> Report {
    Scenario::parse(&text(client, timeline, expect)).unwrap().run().unwrap()
}

fn fault(fields: &str) -> String {
    format!("{{ at: 11s, for: 15s, scenario: {{ 'eth:1': {{ {fields} }} }} }}")
}

fn broken(report: &Report) -> Vec<&str> {
    report.expectations.iter().filter(|verdict| !verdict.passed).map(|verdict| verdict.kind).collect()
}

#[test]
fn each_judge_catches_its_faults_and_passes_without_them() {
    let reorg = "{ at: 15s, reorg: { chain: main, depth: 2 } }";
    let cases = [
        (HEAD, fault("blocks_behind: -50"), "true_answers: true", "untrue_answer"),
        (HEAD, fault("follow_chain: other"), "true_answers: true", "untrue_answer"),
        (
            HEAD,
            fault("corruption_mode: wrong_type, responses: { eth_blockNumber: { result: soon } }"),
            "true_answers: true",
            "untrue_answer",
        ),
        (BLOCK, fault("fork_depth: 1"), "true_answers: true", "untrue_answer"),
        (NEW_HEADS, fault("fork_depth: 1"), "true_answers: true", "untrue_answer"),
        (LOGS, fault("fork_depth: 1"), "true_answers: true", "untrue_answer"),
        (HEAD, fault("stalled: true"), "max_head_age: 5s", "stale_head"),
        (BLOCK, fault("blocks_behind: 3"), "max_head_lag: 2", "stale_head"),
        (NEW_HEADS, fault("push_skip_probability: 1"), "max_head_age: 5s", "stale_head"),
        (HEAD, fault("backends: [{}, { blocks_behind: 2 }]"), "monotonic_head: true", "head_went_backwards"),
        (
            HEAD,
            format!("{{ at: 3s, reorg: {{ chain: main, depth: 9 }} }}, {}", fault("blocks_behind: 2")),
            "monotonic_head: true",
            "head_went_backwards",
        ),
        (
            "call: { method: eth_getBlockByNumber, params: [finalized, false] }",
            fault("finality_lag_blocks: 5"),
            "monotonic_head: true",
            "head_went_backwards",
        ),
        (FOLLOW, fault("index_lag_blocks: 1"), "complete_logs: true", "missing_log"),
        (
            FOLLOW,
            fault("backends: [{}, { blocks_behind: 2, logs_beyond_head: clamp }], balance: random"),
            "complete_logs: true",
            "missing_log",
        ),
        (LOGS, fault("push_skip_probability: 0.5"), "complete_logs: true", "missing_log"),
        (LOGS, fault("push_repeat_probability: 0.5"), "complete_logs: true", "repeated_log"),
        (LOGS, format!("{}, {reorg}", fault("announce_reorgs: false")), "complete_logs: true", "orphaned_log"),
        (SEND, fault("tx_fate: drop"), "mined_within: 5s", "lost_transaction"),
        (SEND, fault("tx_fate: delay, tx_delay_ms: 9000"), "mined_within: 5s", "late_transaction"),
        (HEAD, "{ at: 5s, scenario: { 'eth:1': { mode: down } } }".into(), "recovers_within: 5s", "no_recovery"),
        (
            NEW_HEADS,
            "{ at: 5s, scenario: { 'eth:1': { stalled: true } } }".into(),
            "recovers_within: 5s",
            "no_recovery",
        ),
        (HEAD, fault("mode: down"), "recovers_within: 20s", "nothing_to_judge"),
    ];
    for (client, timeline, expect, kind) in cases {
        let report = run(client, &timeline, expect);
        assert_eq!(broken(&report), [kind], "{client}\n{timeline}\n{report}");
        let report = run(client, reorg, expect);
        assert!(report.passed, "{client}\n{report}");
    }
}

#[test]
fn every_kind_of_chain_is_judged_on_every_interface() {
    let cases = [
        ("btc", "jsonrpc", "call: { method: getblockchaininfo }"),
        ("solana", "jsonrpc", "call: { method: getLatestBlockhash }"),
        ("solana", "jsonrpc", "subscribe: { method: slotSubscribe }"),
        ("lava", "rest", "call: { get: /cosmos/base/tendermint/v1beta1/blocks/latest }"),
        ("lava", "grpc", "call: { method: GetLatestBlock }"),
        ("lava", "tendermintrpc", "call: { method: status }"),
        ("lava", "tendermintrpc", "call: { get: /block }"),
        ("lava", "tendermintrpc", r#"subscribe: { method: subscribe, params: { query: "tm.event='NewBlock'" } }"#),
        ("sui", "graphql", "call: { query: '{ checkpoint { sequenceNumber digest } }' }"),
    ];
    for (kind, interface, client) in cases {
        let broken_by = |fields| {
            let text = text(client, &fault(fields), "true_answers: true, max_head_age: 5s, monotonic_head: true");
            let text = text.replacen("kind: eth", &format!("kind: {kind}"), 1);
            let text = text.replace("providers: 2", &format!("providers: 2, interface: {interface}"));
            let report = Scenario::parse(&text).unwrap().run().unwrap();
            (broken(&report).join(" "), report)
        };
        for (fields, first) in
            [("latency_ms: 1", ""), ("stalled: true", "stale_head"), ("blocks_behind: -50", "untrue_answer")]
        {
            let (kinds, report) = broken_by(fields);
            assert_eq!(kinds.split(' ').next(), Some(first), "{kind} {client} {fields}\n{report}");
        }
    }
}

#[test]
fn a_hathor_head_is_judged() {
    let text = text("call: { get: /v1a/status }", &fault("stalled: true"), "max_head_age: 5s, monotonic_head: true");
    let report = Scenario::parse(&text.replacen("kind: eth", "kind: hathor", 1)).unwrap().run().unwrap();
    assert_eq!(broken(&report), ["stale_head"], "{report}");
}

#[test]
fn a_verdict_names_the_call_and_the_difference() {
    let report = run(BLOCK, &fault("fork_depth: 1"), "true_answers: true");
    let verdict = &report.expectations[0];
    assert_eq!(verdict.call, Some(12));
    assert!(verdict.message.starts_with("c: call 12 at 11s (eth_getBlockByNumber) got \"0x"), "{report}");
    assert!(
        verdict.message.contains("Hash, where the chain has") || verdict.message.contains("/hash, where"),
        "{report}"
    );
}

#[test]
fn bounds_are_inclusive_and_a_window_confines_a_judge() {
    assert!(run(HEAD, &fault("blocks_behind: 2"), "max_head_lag: 2, max_head_age: 4s").passed);
    assert_eq!(broken(&run(HEAD, &fault("blocks_behind: 2"), "max_head_age: 3s")), ["stale_head"]);
    assert!(run(HEAD, &fault("blocks_behind: 30"), "max_head_age: 1m").passed);
    assert_eq!(broken(&run(HEAD, &fault("blocks_behind: 31"), "max_head_age: 1m")), ["stale_head"]);
    assert!(run(HEAD, &fault("blocks_behind: 9"), "from: 27s, max_head_lag: 0").passed);
    assert!(run(HEAD, &fault("mode: down"), "recovers_within: 1s").passed);
}

#[test]
fn an_old_answer_was_once_true_however_old() {
    let balance = format!("call: {{ method: eth_getBalance, params: [0x{}, latest] }}", "51".repeat(20));
    for client in [HEAD, BLOCK, &balance] {
        for fields in ["frozen_head: 77777", "blocks_behind: 8000"] {
            assert!(run(client, &fault(fields), "true_answers: true").passed, "{client} {fields}");
        }
    }
}

#[test]
fn a_block_that_was_orphaned_many_reorgs_ago_was_once_true() {
    let timeline = format!("{}, {{ at: 12s, every: 1s, reorg: {{ chain: main, depth: 20 }} }}", fault("stalled: true"));
    for client in [BLOCK, NEW_HEADS] {
        assert!(run(client, &timeline, "true_answers: true, monotonic_head: true").passed, "{client}");
    }
}

#[test]
fn a_transaction_that_is_mined_but_refused_is_not_sent_for_ever() {
    assert!(run(SEND, &fault("tx_fate: mine_but_error"), "mined_within: 5s, success_rate: { min: 1 }").passed);
}

#[test]
fn transactions_are_followed_on_bitcoin_and_solana() {
    let airdrop = "call: { method: requestAirdrop, params: [Vote111111111111111111111111111111111111111, 1000000] }";
    let payment = "call: { method: sendtoaddress, params: [bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4, 0.001] }";
    for (kind, client) in [("btc", payment), ("solana", airdrop)] {
        let fates = [("mine", ""), ("drop", "lost_transaction"), ("delay, tx_delay_ms: 12000", "late_transaction")];
        for (fate, wanted) in fates {
            let (client, timeline) = (format!("{client}, every: 8s"), fault(&format!("tx_fate: {fate}")));
            let text = text(&client, &timeline, "mined_within: 9s, success_rate: { min: 1 }");
            let report =
                Scenario::parse(&text.replacen("kind: eth", &format!("kind: {kind}"), 1)).unwrap().run().unwrap();
            assert_eq!(broken(&report).join(" "), wanted, "{kind} {fate}\n{report}");
        }
    }
}

#[test]
fn a_transaction_is_followed_past_the_end_of_its_window() {
    assert_eq!(broken(&run(SEND, &fault("tx_fate: drop"), "until: 20s, mined_within: 10s")), ["lost_transaction"]);
}

#[test]
fn what_could_not_be_seen_does_not_hold() {
    assert_eq!(broken(&run(&format!("{HEAD}, count: 3"), "", "from: 9s, never_saw: [error]")), ["never_saw"]);
    assert!(run(NEW_HEADS, &fault("stalled: true"), "from: 12s, until: 20s, never_saw: [number]").passed);

    // Neither your own client nor a router that drops the Content-Type tells who served it.
    let expect = "served_by: { 'eth:1': { max: 0 } }, saw: [stale], never_saw: [stale]";
    let report = Scenario::parse(&text("own: true", "", expect)).unwrap().run_with(async |_, own| {
        own.get("c")?.watch(&json!({ "method": "eth_blockNumber" }), async { Ok::<_, String>(json!("stale")) }).await?;
        Ok(())
    });
    let report = report.unwrap();
    assert_eq!(broken(&report), ["served_by", "never_saw"], "{report}");
    assert!(report.expectations[0].message.contains("no reply named its provider"), "{report}");
}

#[test]
fn a_percentile_is_the_nearest_rank() {
    // 1.1 * 3000 is 3300.0000000000005.
    let timeline = "{ at: 330ms, scenario: { 'eth:1': { latency_ms: 500 } } }";
    let text = text(
        &format!("{HEAD}, every: 10ms, count: 3000"),
        timeline,
        "latency: { p1.1: { max: 99ms }, p1.11: { min: 500ms } }",
    );
    let report = Scenario::parse(&text.replace("5ms..40ms", "1ms")).unwrap().run().unwrap();
    assert!(report.passed, "{report}");
}

#[test]
fn a_subscriber_counts_its_pushes_and_rotates() {
    assert_eq!(run(&format!("{NEW_HEADS}, count: 3"), "", "calls: { min: 3 }").clients["c"].calls, 3);
    let report = run(&format!("{NEW_HEADS}, rotate: true"), &fault("mode: port_closed"), "calls: { min: 3 }");
    assert_eq!((report.clients["c"].failed, report.clients["c"].served_by.len()), (1, 2), "{report}");
}

#[test]
fn a_follower_narrows_a_range_that_is_over_the_limit() {
    let timeline =
        "{ at: 0s, scenario: { 'eth:1': { logs_max_range: 10 } } }, { at: 5s, advance: { chain: main, blocks: 40 } }";
    let report = run(FOLLOW, timeline, "complete_logs: true }, { client: c, from: 30s, success_rate: { min: 1 }");
    assert!(report.passed && report.clients["c"].failed > 0, "{report}");
}

#[test]
fn a_judge_that_cannot_apply_is_refused() {
    let cases = [
        ("call: { method: eth_chainId }", "max_head_age: 5s", "it needs a call or a subscription that gives the head"),
        (HEAD, "complete_logs: true", "it needs eth_getLogs"),
        (HEAD, "mined_within: 5s", "it needs a call that sends a transaction"),
        (SEND, "true_answers: true", "follows from the blocks alone"),
        (NEW_HEADS, "max_head_lag: 1", "use max_head_age"),
        ("send_from: 10", "mined_within: 5s", "from 0 to 9"),
        ("follow_logs: { fromBlock: 0x1 }", "complete_logs: true", "only address and topics"),
        ("own: true, attempts: 2", "true_answers: true", "your own client takes only"),
    ];
    for (client, expect, why) in cases {
        let error = Scenario::parse(&text(client, "", expect)).err().unwrap().to_string();
        assert!(error.contains(why) && error.starts_with("scenario:"), "{error}");
    }
    let no_pool = text(HEAD, "", "true_answers: true").replace("pool: eth,", "url: 'http://127.0.0.1:1',");
    assert!(Scenario::parse(&no_pool).err().unwrap().to_string().contains("the pool that stands behind its url"));
}

#[test]
fn your_own_client_is_judged_by_what_it_reports() {
    let scenario = Scenario::parse(&text("own: true", "", "true_answers: true, max_head_age: 5s")).unwrap();
    let caching_for = |turns: usize| {
        let report = scenario.run_with(async |world, own| {
            let (mut client, mut cached, mut turn) = (own.get("c")?, json!(null), 0);
            while client.tick().await {
                if turn % turns == 0 {
                    cached = world.call("eth:1", "eth_blockNumber", json!([])).await?;
                }
                client
                    .watch(&json!({ "method": "eth_blockNumber" }), async { Ok::<_, String>(cached.clone()) })
                    .await?;
                turn += 1;
            }
            Ok(())
        });
        report.unwrap()
    };
    let (brief, long) = (caching_for(3), caching_for(20));
    assert!(brief.passed && brief.clients["c"].calls == 40, "{brief}");
    assert_eq!(broken(&long), ["stale_head"]);
    assert_eq!(broken(&scenario.run_with(async |_, _| Ok(())).unwrap()), ["nothing_to_judge"; 2]);
    assert!(scenario.run().unwrap_err().to_string().contains("your own Rust code"));
    assert!(
        scenario.run_with(async |_, _| std::future::pending().await).unwrap_err().to_string().contains("not returned")
    );
}

#[test]
fn your_own_indexer_is_held_to_every_log_once() {
    let scenario = Scenario::parse(&text(&format!("own: true, {LOGS}"), "", "complete_logs: true")).unwrap();
    let moving_on_by = |step: u64| {
        let report = scenario.run_with(async |world, own| {
            let (mut indexer, mut next) = (own.get("c")?, world.head("main")?);
            while indexer.tick().await {
                let head = world.head("main")?;
                let range = json!([{ "fromBlock": format!("{next:#x}"), "toBlock": format!("{head:#x}") }]);
                if let Ok(logs) = world.call("eth:1", "eth_getLogs", range).await {
                    logs.as_array().unwrap().iter().for_each(|log| indexer.heard(log));
                    next = head + step;
                }
            }
            Ok(())
        });
        broken(&report.unwrap()).join("")
    };
    assert_eq!([0, 1, 2].map(moving_on_by), ["repeated_log", "", "missing_log"]);
}

#[test]
fn judges_work_on_real_ports() {
    let text = text(
        &format!("{HEAD}, every: 20ms"),
        "{ at: 100ms, scenario: { 'eth:1': { blocks_behind: -9 } } }",
        "true_answers: true",
    );
    let world = Scenario::parse(&text.replace("40s", "400ms")).unwrap().serve().unwrap();
    assert_eq!(broken(&world.block_on(world.play()).unwrap()), ["untrue_answer"]);
    assert!(world.now() > ms(399) && world.now() < secs(60));
}

/// A step that leaves every provider honest: it may fail, lag or be slow, and the chain may leap or reorg.
fn honest_step() -> impl Strategy<Value = String> {
    let faults = prop::sample::select(vec![
        "mode: down",
        "mode: hang",
        "mode: drop_connection",
        "latency_ms: 1500",
        "error_probability: 0.5",
        "blocks_behind: 3",
        "blocks_behind: 500",
        "stalled: true",
        "head_delay_ms: 5000",
        "batch_order: reversed",
        "finality_lag_blocks: 20",
        "partitioned: true",
        "tx_fate: mine_but_error",
        "logs_max_range: 2",
    ]);
    let command = prop_oneof![
        (1..=2, faults, 1..15)
            .prop_map(|(pid, fields, s)| format!("for: {s}s, scenario: {{ 'eth:{pid}': {{ {fields} }} }}")),
        (1..=32, 0..3)
            .prop_map(|(depth, blocks)| format!("reorg: {{ chain: main, depth: {depth}, blocks: {blocks} }}")),
        (1..300).prop_map(|blocks| format!("advance: {{ chain: main, blocks: {blocks} }}")),
    ];
    (0..30_000, command).prop_map(|(at, command)| format!("{{ at: {at}ms, {command} }}"))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5, rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn honest_providers_raise_no_alarm(steps in prop::collection::vec(honest_step(), 0..8)) {
        let batch = format!("call: [{{ method: eth_getBalance, params: [0x{}, latest] }}, {{ method: eth_getBlockByNumber, params: [safe, true] }}]", "51".repeat(20));
        let timeline = steps.join(", ");
        for (client, expect) in [
            (batch.as_str(), "true_answers: true"),
            (NEW_HEADS, "true_answers: true"),
            (FOLLOW, "true_answers: true, complete_logs: true"),
            (SEND, "mined_within: 3s"),
        ] {
            let report = run(&format!("{client}, attempts: 2, timeout: 2s"), &timeline, expect);
            prop_assert!(report.passed, "{client}\n{report}");
        }
        let chain_alone = steps.iter().filter(|step| !step.contains("scenario")).cloned().collect::<Vec<_>>().join(", ");
        for (client, expect) in [
            (HEAD, "monotonic_head: true, max_head_lag: 0, max_head_age: 0s, recovers_within: 0s"),
            (NEW_HEADS, "monotonic_head: true, max_head_age: 1s"),
            (LOGS, "true_answers: true, complete_logs: true"),
        ] {
            let report = run(client, &chain_alone, expect);
            prop_assert!(report.passed, "{client}\n{report}");
        }
    }
}
