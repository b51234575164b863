//! Contracts on the timeline, and the providers that serve them.

use std::fs;

use chainsim::hathor::Hathor;
use chainsim::{Report, Scenario, ServeOptions, Setup, Value, World, json, replay};
use nanosim::{Action, Address, Block, BlueprintId, Caller, Context, HTR, State, Target, Transaction};
use proptest::prelude::*;

use crate::support::{Reply, chainsim, control, example, on_both, request, secs, set};

const LAYOUT: &str = "
chains: { htr: { kind: hathor, block_time: 30s, tokens: [GOLD] } }
pools: { nodes: { chain: htr, providers: 2 } }
";
const COUNTER: &str = "  - { at: 0s, create: { contract: counter, blueprint: counter, caller: alice } }\n";

fn scenario(steps: &str, rest: &str) -> Result<Scenario, chainsim::Error> {
    Scenario::parse(&format!("duration: 10m{LAYOUT}timeline:\n{COUNTER}{steps}\n{rest}"))
}

fn failures(report: &Report) -> Vec<&str> {
    report.expectations.iter().filter(|verdict| !verdict.passed).map(|verdict| &*verdict.message).collect()
}

async fn ask(world: &World, provider: &str, route: &str) -> Reply {
    request(world, "GET", &format!("{}/v1a/{route}", world.url(provider).unwrap()), &[], "").await
}

async fn count(world: &World, provider: &str, block: &str) -> Value {
    let reply = ask(world, provider, &format!("nano_contract/state?id=counter&calls[]=get_count(){block}")).await;
    if reply.status == 200 { reply.json()["calls"]["get_count()"]["value"].clone() } else { json!([reply.status]) }
}

/// Sends a command that must be accepted, and gives the transaction's hash.
async fn send(world: &World, route: &str, body: Value) -> String {
    let reply = control(world, route, body).await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.json()["tx"].as_str().unwrap().into()
}

fn add(n: impl Into<Value>) -> Value {
    json!({ "contract": "counter", "method": "add", "caller": "bob", "args": [n.into()] })
}

/// A counter on a chain that stands still, to which blocks 1002 to 1004 each added 1. Gives those calls.
async fn counted_to_three(world: &World) -> Vec<String> {
    send(world, "/create", json!({ "contract": "counter", "blueprint": "counter", "caller": "alice" })).await;
    world.advance_blocks("hathor", 1).await.unwrap();
    let mut hashes = Vec::new();
    for _ in 0..3 {
        hashes.push(send(world, "/call", add(1)).await);
        world.advance_blocks("hathor", 1).await.unwrap();
    }
    hashes
}

fn still() -> Scenario {
    Scenario::pool("hathor", 2).unwrap()
}

#[test]
fn a_call_runs_in_the_next_block_and_a_step_repeats() {
    let steps =
        "  - { at: 1m, every: 10s, times: 5, call: { contract: counter, method: add, caller: bob, args: { n: 2 } } }";
    let view = "view: { contract: counter, method: get_count }";
    let expect = format!(
        "expect: [{{ at: 89s, {view}, equals: 0 }}, {{ at: 90s, {view}, equals: 6 }}, {{ {view}, equals: 11 }}]"
    );
    let report = scenario(steps, &expect).unwrap().run().unwrap();
    assert_eq!((report.passed, report.expectations.len()), (false, 3));
    assert_eq!(failures(&report), ["counter.get_count() is 10, wanted 11"]);
}

#[test]
fn a_call_that_ends_otherwise_than_its_step_says_fails_the_run() {
    let run = |at: &str, more: &str| {
        let step = format!("  - {{ at: {at}, call: {{ contract: counter, caller: bob, {more} }} }}");
        let report = scenario(&step, "").unwrap().run().unwrap();
        assert_eq!(report.passed, failures(&report).is_empty());
        failures(&report).concat()
    };
    let gold = "method: increment, actions: [{ type: deposit, token: GOLD, amount: 1 }]";
    let forbidden = "failed with NCForbiddenAction: action DEPOSIT is forbidden on method `increment`";
    assert_eq!(run("1m", gold), format!("bob -> counter.increment, sent at 1m, {forbidden}"));
    assert_eq!(run("1m", &format!("{gold}, fails: NCForbiddenAction")), "");
    assert_eq!(run("1m", &format!("{gold}, fails: NCFail")), "");
    assert_eq!(run("1m", "method: nothing, fails: NCMethodNotFound"), "");
    assert!(run("1m", &format!("{gold}, fails: TooLow")).ends_with(&format!("with TooLow, and {forbidden}")));
    assert!(run("1m", "method: increment, fails: TooLow").ends_with("was to fail with TooLow, and succeeded"));
    assert!(run("10m", "method: increment, fails: TooLow").ends_with("and no block ran it"));
}

#[test]
fn a_wrong_step_or_expectation_is_refused_with_its_cause() {
    let call = |fields: &str| scenario(&format!("  - {{ at: 1m, call: {{ caller: bob, {fields} }} }}"), "");
    let expect = |fields: &str| scenario("", &format!("expect: [{{ {fields} }}]"));
    let create = |fields: &str| scenario(&format!("  - {{ at: 1m, create: {{ caller: bob, {fields} }} }}"), "");
    let deposit = |fields: &str| call(&format!("contract: counter, method: increment, actions: [{{ {fields} }}]"));
    for (read, cause) in [
        (call("contract: countr, method: add"), "did you mean 'counter'"),
        (call("contract: counter, method: incrment"), "did you mean 'increment'"),
        (call("contract: counter, method: get_count"), "Counter has no public method 'get_count'"),
        (call("contract: counter, method: add, args: [one]"), "argument `n`: expected int"),
        (deposit("type: deposit"), "amount must be a whole number"),
        (deposit("type: deposit, amount: 1, token: GOD"), "did you mean 'GOLD'"),
        (create("contract: counter, blueprint: counter"), "already a contract 'counter'"),
        (create("blueprint: counter.py"), "pip install"),
        (expect("view: { contract: counter, method: get_count }"), "view needs equals"),
        (expect("view: { contract: counter, method: get_count }, equals: one"), "expected int"),
        (expect("view: { contract: counter, method: add }, equals: 1"), "Counter has no view 'add'"),
        (expect("balance: { contract: counter }, equals: 1, at: 1h"), "after the end"),
        (expect("balance: { contract: counter }, equals: 1, saw: [a]"), "its own entry"),
        (expect("equals: 1"), "an expectation has a client"),
    ] {
        let message = read.err().expect(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn each_provider_serves_the_state_of_its_own_view() {
    on_both(&still(), async |world| {
        counted_to_three(&world).await;
        for (fields, block, wanted) in [
            (json!({}), "&block_height=1002", json!(1)),
            (json!({}), "&block_height=1005", json!([400])),
            (json!({ "blocks_behind": 1 }), "", json!(2)),
            (json!({ "blocks_behind": 4 }), "", json!([404])),
            (json!({ "fork_depth": 2 }), "", json!(1)),
            (json!({ "state_depth": 1 }), "&block_height=1002", json!([404])),
            (json!({ "mode": "rate_limit" }), "", json!([429])),
        ] {
            set(&world, "hathor:2", fields.clone()).await;
            assert_eq!(
                (count(&world, "hathor:2", block).await, count(&world, "hathor:1", "").await),
                (wanted, json!(3)),
                "{fields}"
            );
            world.lift("hathor:2").await.unwrap();
        }
        let status = ask(&world, "hathor:1", "status").await.json();
        let older = status["dag"]["best_blockchain"][1][1].as_str().unwrap();
        assert_eq!(count(&world, "hathor:1", &format!("&block_hash={older}")).await, 2);
        let newest = &status["dag"]["latest_timestamp"];
        assert_eq!(count(&world, "hathor:1", &format!("&timestamp={newest}")).await, 2);
        world.reorg("hathor", 2).await.unwrap();
        assert_eq!(count(&world, "hathor:1", &format!("&block_hash={older}")).await, json!([404]));
        assert_eq!(
            (count(&world, "hathor:1", "&block_height=1003").await, count(&world, "hathor:1", "").await),
            (json!(1), json!(3))
        );
    });
}

#[test]
fn every_old_block_of_a_long_run_has_its_state() {
    let steps = "  - { at: 30s, every: 30s, times: 1300, call: { contract: counter, method: increment, caller: bob } }";
    scenario(steps, "").unwrap().simulate(async |world| {
        world.advance_time(secs(30 * 1400)).await.unwrap();
        for calls in (0..300).step_by(7).chain([1300]) {
            assert_eq!(count(&world, "nodes:1", &format!("&block_height={}", 1001 + calls)).await, calls);
        }
        world.reorg("htr", 1000).await.unwrap();
        world.reorg("htr", 1000).await.unwrap();
        assert_eq!(count(&world, "nodes:1", "&block_height=1399").await, 398);
        assert_eq!(count(&world, "nodes:1", "").await, 1300);
    });
}

#[test]
fn the_routes_have_the_nodes_shapes() {
    still().simulate(async |world| {
        let calls = counted_to_three(&world).await;
        let get = async |route: &str| ask(&world, "hathor:1", route).await;
        let query = "fields[]=count&fields[]=nope&balances[]=00&balances[]=zz&calls[]=nope()&calls[]=add(1)";
        let state = get(&format!("nano_contract/state?id=counter&{query}")).await.json();
        assert_eq!(state["fields"], json!({ "count": { "value": 3 }, "nope": { "errmsg": "not a blueprint field" } }));
        let zero = json!({ "value": "0", "can_mint": false, "can_melt": false });
        assert_eq!(state["balances"], json!({ "00": zero, "zz": { "errmsg": "invalid token id" } }));
        assert_eq!(state["calls"]["nope()"], json!({ "errmsg": "NCMethodNotFound('Counter.nope')" }));
        assert!(state["calls"]["add(1)"]["errmsg"].as_str().unwrap().starts_with("NCInvalidMethodCall("));

        let id = state["nc_id"].as_str().unwrap();
        let page = async |query: &str| {
            let page = get(&format!("nano_contract/history?id={id}&count=2{query}")).await.json();
            json!([page["history"][0]["hash"], page["history"][1]["hash"], page["has_more"]])
        };
        assert_eq!(page("").await, json!([calls[2], calls[1], true]));
        assert_eq!(page(&format!("&after={}", calls[1])).await, json!([calls[0], id, false]));
        assert_eq!(page(&format!("&before={}", calls[0])).await, json!([calls[1], calls[2], false]));
        assert_eq!(page("&order=asc").await, json!([id, calls[0], true]));
        let newest =
            get(&format!("nano_contract/history?id={id}&include_nc_logs=true")).await.json()["history"][0].take();
        assert_eq!(json!([newest["nc_method"], newest["nc_args"], newest["nc_seqnum"]]), json!(["add", "0101", 2]));

        let logs = get(&format!("nano_contract/logs?id={}", calls[2])).await.json();
        assert_eq!((&logs["nc_execution"], &logs["logs"]), (&json!("success"), &newest["nc_logs"]));
        assert_eq!(logs["logs"][newest["first_block"].as_str().unwrap()][0]["logs"][0]["method_name"], "add");
        let blueprint = state["blueprint_id"].as_str().unwrap();
        let info = get(&format!("nano_contract/blueprint/info?blueprint_id={blueprint}")).await.json();
        let add_info = json!({ "args": [{ "name": "n", "type": "int" }], "return_type": "null", "docstring": null });
        assert_eq!((&info["attributes"], &info["public_methods"]["add"]), (&json!({ "count": "int" }), &add_info));
        assert_eq!(get("version").await.json()["nano_contracts_enabled"], true);

        for (route, status, error) in [
            ("nano_contract/state", 400, "id: Field required"),
            ("nano_contract/state?id=xyz", 400, "Invalid id: xyz"),
            ("nano_contract/history?id=00", 404, "Nano contract does not exist."),
            ("nano_contract/history?id=counter&count=500", 400, "count: Input should be less than 500"),
            ("nano_contract/logs?id=00", 404, "NC \"00\" not found."),
            ("nothing", 404, "No Such Resource"),
        ] {
            let reply = get(route).await;
            assert_eq!((reply.status, reply.json()), (status, json!({ "success": false, "error": error })));
        }

        send(&world, "/call", add("1000000000000000000000000000000")).await;
        world.advance_blocks("hathor", 500).await.unwrap();
        let large = get("nano_contract/state?id=counter&fields[]=count").await.body;
        assert!(large.contains(r#"{"value":1000000000000000000000000000003}"#), "{large}");
        assert_eq!(get("health").await.json()["status"], "pass");
        set(&world, "hathor:1", json!({ "blocks_behind": 600 })).await;
        assert_eq!((get("health").await.status, get("health?strict_status_code=1").await.status), (503, 200));
        set(&world, "hathor:1", json!({ "mode": "error" })).await;
        let broken = get("version").await;
        assert_eq!((broken.status, broken.json()), (500, json!({ "success": false, "error": "Internal error" })));
    });
}

#[test]
fn only_a_local_page_may_read_a_provider() {
    still().simulate(async |world| {
        set(&world, "hathor:1", json!({ "mode": "down" })).await;
        let url = world.url("hathor:1").unwrap() + "/v1a/version";
        for (verb, status) in [("OPTIONS", 204), ("GET", 503)] {
            for (origin, allowed) in [("http://localhost:5173", true), ("https://localhost.example", false)] {
                let reply = request(&world, verb, &url, &[("origin", origin)], "").await;
                assert_eq!((reply.status, reply.header("access-control-allow-origin") == origin), (status, allowed));
            }
        }
    });
}

#[test]
fn a_recording_on_a_manual_clock_replays() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let options = ServeOptions { manual_clock: true, record: Some(file.path().into()), ..ServeOptions::default() };
    let world = scenario("", "").unwrap().serve_with(&options).unwrap();
    world.block_on(async {
        let refused = control(&world, "/create", json!({ "blueprint": "counter.py", "caller": "bob" })).await;
        assert!(refused.status == 400 && refused.body.contains("Only the scenario file can load one"), "{refused:?}");
        send(&world, "/call", add(5)).await;
        assert_eq!(count(&world, "nodes:1", "").await, json!([404]));
        world.advance_time(secs(86_400)).await.unwrap();
        assert_eq!(count(&world, "nodes:1", "").await, 5);
        send(&world, "/call", add(1)).await;
        world.advance_time(secs(60)).await.unwrap();
        world.reorg("htr", 3).await.unwrap();
        assert_eq!(count(&world, "nodes:2", "").await, 6);
    });
    drop(world);
    let trace = fs::read_to_string(file).unwrap();
    assert_eq!(trace.matches(r#""event":"contract""#).count(), 4);
    assert_eq!(replay(trace, Setup::default()).unwrap().difference, None);
}

#[test]
fn the_command_runs_contracts_in_virtual_time_and_on_real_ports() {
    let folder = tempfile::tempdir().unwrap();
    let (file, trace) = (folder.path().join("quick.yaml"), folder.path().join("trace.jsonl"));
    let expect = "expect: [{ view: { contract: counter, method: get_count }, equals: 0 }]";
    fs::write(&file, format!("duration: 200ms{}timeline:\n{COUNTER}{expect}", LAYOUT.replace("30s", "20ms"))).unwrap();
    for run in [chainsim(&[&"run", &file, &"--real", &"--trace", &trace]), chainsim(&[&"replay", &trace])] {
        assert_eq!(run.0, 0, "{}", run.1);
    }
    let auction = example("contracts/auction.yaml");
    for run in [chainsim(&[&"run", &auction, &"--trace", &trace]), chainsim(&[&"replay", &trace])] {
        assert_eq!(run.0, 0, "{}", run.1);
    }
}

#[derive(Clone, Debug)]
enum Move {
    Bid(u8, u32),
    Wait(u64),
    Reorg(u64, u64),
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let bid = (0..3u8, 1..50u32).prop_map(|(who, amount)| Move::Bid(who, amount));
    let reorg = (1..8u64, 0..3u64).prop_map(|(depth, blocks)| Move::Reorg(depth, blocks));
    prop::collection::vec(prop_oneof![3 => bid, 2 => (1..70u64).prop_map(Move::Wait), 1 => reorg], 1..30)
}

fn saved(state: &State) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    state.save(file.path()).unwrap();
    fs::read(file.path()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    /// The fresh run is a bare runner's, and knows only what a provider says of the winning branch.
    #[test]
    fn after_reorgs_the_state_is_that_of_a_fresh_run(moves in moves()) {
        Scenario::parse(&LAYOUT.replace(", tokens: [GOLD]", "")).unwrap().simulate(async |world| {
            let create = json!({ "contract": "lot", "blueprint": "auction", "caller": "seller", "args": ["3m"] });
            let mut hashes = vec![send(&world, "/create", create).await];
            for step in moves.iter().chain([&Move::Wait(30)]) {
                match *step {
                    Move::Bid(who, amount) => {
                        let actions = json!([{ "type": "deposit", "amount": amount }]);
                        let bid = json!({ "contract": "lot", "method": "bid", "caller": who.to_string(), "actions": actions });
                        hashes.push(send(&world, "/call", bid).await);
                    }
                    Move::Wait(seconds) => world.advance_time(secs(seconds)).await.unwrap(),
                    Move::Reorg(depth, blocks) => {
                        assert_eq!(control(&world, "/reorg", json!({ "depth": depth, "blocks": blocks })).await.status, 200);
                    }
                }
            }
            let history = ask(&world, "nodes:1", "nano_contract/history?id=lot&order=asc").await.json()["history"].take();
            let history = history.as_array().unwrap();
            assert_eq!(history.iter().map(|tx| tx["hash"].as_str().unwrap()).collect::<Vec<_>>(), hashes);

            let bytes = |text: &Value| const_hex::decode_to_array::<_, 32>(text.as_str().unwrap()).unwrap();
            world.server().model.with_chain(0, |chain, view| {
                let chain = Hathor::of(chain).unwrap();
                let fresh = chain.runner().fork(State::default());
                for tx in history {
                    let height = view.find(&bytes(&tx["first_block"])).expect("its block is on the winning branch");
                    let timestamp = (view.track.timestamp_ms(height) / 1000) as u32;
                    let block = Block { height, hash: view.hash(height).into(), timestamp };
                    let caller = Caller::Address(Address::from_base58(tx["nc_address"].as_str().unwrap()).unwrap());
                    let mut context = Context::new(caller, block, bytes(&tx["hash"]).into());
                    context.actions.extend(tx["nc_context"]["actions"][0]["amount"].as_u64().map(|n| Action::deposit(HTR, n)));
                    let args: Vec<nanosim::Value> = tx["nc_args_decoded"][0].as_u64().map(Into::into).into_iter().collect();
                    let target = match args.len() {
                        0 => Target::Method("bid"),
                        _ => Target::Create(BlueprintId::from(bytes(&tx["nc_blueprint_id"]))),
                    };
                    let contract = bytes(&tx["nc_id"]).into();
                    let ran = fresh.submit(&Transaction { contract, target, args: args.into(), context, fees: Vec::new() });
                    assert_eq!(tx["is_voided"], ran.is_err());
                }
                assert_eq!(saved(&chain.state(&view.tip)), saved(&fresh.snapshot().unwrap()));
            });
        });
    }
}
