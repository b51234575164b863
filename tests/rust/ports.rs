//! `port_closed` and partitions, in both transports.

use std::io::ErrorKind;

use chainsim::{Fault, World, json};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::support::{HEAD, control, eth, eventually, get, ms, on_both, raw_post, read_to_end, send, set};

const CALL: &str = r#"{"id":1,"method":"eth_blockNumber"}"#;

/// Whether a provider's HTTP and WebSocket ports accept a connection.
async fn open(world: &World, provider: &str) -> [bool; 2] {
    let accepts = async |url: String| match world.connect(&url).await {
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => false,
        Err(error) => panic!("{error}"),
    };
    [accepts(world.url(provider).unwrap()).await, accepts(world.ws_url(provider).unwrap()).await]
}

#[test]
fn a_port_has_changed_by_the_time_the_control_call_returns() {
    on_both(&eth(2), async |world| {
        let reopeners = [
            ("/scenario", json!({ "providers": { "eth:1": { "mode": "down" } } })),
            ("/reset", json!({})),
            ("/reset/all", json!({ "pool": "eth" })),
        ];
        for (path, body) in reopeners.iter().cycle().take(30) {
            set(&world, "eth:1", json!({ "mode": "port_closed" })).await;
            assert_eq!([open(&world, "eth:1").await, open(&world, "eth:2").await], [[false; 2], [true; 2]]);
            assert_eq!(control(&world, path, body.clone()).await.status, 200);
            assert_eq!(open(&world, "eth:1").await, [true; 2]);
        }
        assert!(world.history(&[]).unwrap().is_empty());
    });
}

#[test]
fn filters_close_fewer_ports_and_ready_lists_them() {
    on_both(&eth(1), async |world| {
        let endpoints = &get(&world, "/topology").await["topology"]["eth"]["providers"]["1"];
        set(&world, "eth:1", json!({ "mode": "port_closed", "transports": ["ws"] })).await;
        assert_eq!(open(&world, "eth:1").await, [true, false]);
        let ready =
            json!({ "status": "ready", "listening": 1, "expected": 1, "closed_by_scenario": [endpoints[1]["port"]] });
        assert_eq!(get(&world, "/ready").await, ready);
        set(&world, "eth:1", json!({ "transports": null, "ports": [endpoints[0]["port"]] })).await;
        assert_eq!(open(&world, "eth:1").await, [false, true]);
    });
}

#[test]
fn closing_cuts_held_requests_and_keeps_their_rows() {
    on_both(&eth(1), async |world| {
        let url = world.url("eth:1").unwrap();
        world.set("eth:1", Fault::hang()).await.unwrap();
        let (idle, held) = (world.connect(&url).await.unwrap(), send(&world, &url, &raw_post(CALL)).await);
        eventually(async || world.history(&[]).unwrap().len() == 1).await;
        let close = || set(&world, "eth:1", json!({ "mode": "port_closed" }));
        tokio::join!(close(), close());
        assert_eq!([read_to_end(idle).await, read_to_end(held).await], ["", ""]);
        assert!(world.now() < ms(20_000));
        assert_eq!(world.history(&[]).unwrap()[0]["status"], "hang");
    });
}

#[test]
fn a_port_that_cannot_reopen_is_a_500_that_names_it() {
    let world = eth(1).serve().unwrap();
    world.block_on(async {
        world.set("eth:1", Fault::port_closed()).await.unwrap();
        let url = world.url("eth:1").unwrap();
        let squatter = std::net::TcpListener::bind(url.trim_start_matches("http://")).unwrap();
        let port = squatter.local_addr().unwrap().port();
        let stuck = control(&world, "/scenario", json!({ "providers": { "eth:1": { "mode": "success" } } })).await;
        assert_eq!((stuck.status, &stuck.json()["applied"]["eth:1"]["mode"]), (500, &json!("success")));
        assert!(stuck.body.contains(&format!("pool 'eth', provider '1': port {port}")), "{stuck:?}");
        let ready = crate::support::request(&world, "GET", &(world.control_url() + "/ready"), &[], "").await;
        assert_eq!((ready.status, &ready.json()["missing_ports"]), (503, &json!([port])));
        drop(squatter);
        eventually(async || open(&world, "eth:1").await == [true; 2]).await;
    });
}

#[test]
fn a_partition_holds_bytes_until_it_is_lifted() {
    on_both(&eth(1), async |world| {
        let mut stream = world.connect(&world.url("eth:1").unwrap()).await.unwrap();
        world.set("eth:1", Fault::partitioned()).await.unwrap();
        tokio::io::AsyncWriteExt::write_all(&mut stream, raw_post(CALL).as_bytes()).await.unwrap();
        assert!(timeout(ms(100), stream.read_u8()).await.is_err());
        assert!(world.history(&[]).unwrap().is_empty());
        world.lift("eth:1").await.unwrap();
        assert!(read_to_end(stream).await.contains(HEAD));
    });
}

#[test]
fn a_dropped_world_frees_its_ports() {
    let world = eth(1).serve().unwrap();
    let address = world.url("eth:1").unwrap().replace("http://", "");
    drop(world);
    assert!(std::net::TcpStream::connect(address).is_err());
}
