//! Real ports on a clock that stands still until it is advanced.

use chainsim::faults::PauseAt;
use chainsim::{Fault, Scenario, ServeOptions, World, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::support::{HEAD, control, eth, eventually, get, ms, raw_post, read_to_end, secs, send, set};
use crate::websocket;

const CALL: &str = r#"{"id":1,"method":"eth_blockNumber"}"#;

fn manual(scenario: &Scenario) -> World {
    scenario.serve_with(&ServeOptions { manual_clock: true, ..ServeOptions::default() }).unwrap()
}

async fn advance(world: &World, ms: u64) {
    assert_eq!(control(world, "/time/advance", json!({ "ms": ms })).await.status, 200);
}

#[test]
fn a_hold_of_240_seconds_ends_at_once_and_not_before() {
    let world = manual(&eth(2));
    world.block_on(async {
        world.set("eth:1", Fault::new().latency(secs(1)).pause(PauseAt::AfterHeaders, secs(239))).await.unwrap();
        world.set("eth:2", Fault::hang()).await.unwrap();
        let mut paused = send(&world, &world.url("eth:1").unwrap(), &raw_post(CALL)).await;
        let hung = send(&world, &world.url("eth:2").unwrap(), &raw_post(CALL)).await;
        eventually(async || world.history(&[]).unwrap().len() == 2).await;
        advance(&world, 239_999).await;
        assert_eq!(read_to_end(hung).await, "");
        let mut head = Vec::new();
        assert!(timeout(ms(100), paused.read_to_end(&mut head)).await.is_err() && head.ends_with(b"\r\n\r\n"));
        advance(&world, 1).await;
        assert!(read_to_end(paused).await.contains(HEAD));
        assert_eq!(
            get(&world, "/time").await,
            json!({ "status": "ok", "clock": "manual", "now_ms": 240_000, "unix_ms": 1_704_067_440_000u64 })
        );
    });
}

#[test]
fn one_advance_fires_replies_blocks_steps_and_expiries_in_order() {
    let world = manual(
        &Scenario::parse(
            "chains: { eth: { kind: eth, block_time: 12s } }
pools: { eth: { chain: eth, providers: 3 } }
timeline: [{ at: 10s, scenario: { 'eth:1': { mode: port_closed, latency_ms: 0 } } }]",
        )
        .unwrap(),
    );
    world.block_on(async {
        world.set("eth:1", Fault::new().latency(secs(9))).await.unwrap();
        set(&world, "eth:3", json!({ "mode": "port_closed" })).await;
        let mut subscriber = websocket::open(&world, "eth:2").await;
        websocket::call(&mut subscriber, "eth_subscribe", json!(["newHeads"])).await;
        let slow = send(&world, &world.url("eth:1").unwrap(), &raw_post(CALL)).await;
        eventually(async || world.history(&[]).unwrap().len() == 2).await;
        // Nobody reads while time passes.
        advance(&world, 3_600_000).await;
        assert!(world.connect(&world.url("eth:1").unwrap()).await.is_err());
        assert!(world.connect(&world.url("eth:3").unwrap()).await.is_ok());
        assert!(read_to_end(slow).await.contains(HEAD));
        for block in 1..=300 {
            let timestamp = &websocket::next(&mut subscriber).await["params"]["result"]["timestamp"];
            assert_eq!(*timestamp, format!("{:#x}", 1_704_067_200 + 12 * block));
        }
    });
}

#[test]
fn the_wall_clock_moves_by_itself_and_cannot_be_advanced() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        world.advance_time(ms(30)).await.unwrap();
        let time = get(&world, "/time").await;
        assert!(
            time["clock"] == "wall"
                && time["now_ms"].as_u64() >= Some(30)
                && time["unix_ms"].as_u64() > Some(1_735_689_600_000)
        );
        let refused = control(&world, "/time/advance", json!({ "ms": 1 })).await;
        assert!(refused.status == 409 && refused.body.contains("--clock manual"));
    });
}

#[test]
fn an_advance_does_not_time_out_a_body_that_is_on_its_way() {
    let world = manual(&eth(1));
    world.block_on(async {
        let text = raw_post(CALL);
        let (start, end) = text.split_at(text.len() - 1);
        let mut stream = send(&world, &world.url("eth:1").unwrap(), start).await;
        eventually(async || world.history(&[]).unwrap().len() == 1).await;
        advance(&world, 3_600_000).await;
        stream.write_all(end.as_bytes()).await.unwrap();
        assert!(read_to_end(stream).await.contains(HEAD));
    });
}
