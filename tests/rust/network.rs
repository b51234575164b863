//! The simulated network, with each trap of `turmoil-net` that it steps around; and a `turmoil::Sim` of the user's.

use chainsim::{Fault, Scenario, World, json};
use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::support::{HEAD, eth, ms, post, raw_post, read_to_end, rpc, secs, send};

fn with_latency(latency: &str, providers: usize) -> Scenario {
    let layout =
        format!("chains: {{ eth: {{ kind: eth }} }}\npools: {{ eth: {{ chain: eth, providers: {providers} }} }}");
    Scenario::parse(&format!("{layout}\nnetwork: {{ latency: {latency} }}")).unwrap()
}

async fn head(world: &World, provider: &str) {
    assert_eq!(world.call(provider, "eth_blockNumber", json!([])).await.unwrap(), HEAD);
}

#[test]
fn a_slow_connect_does_not_time_out_however_busy_the_rest_of_the_world_is() {
    with_latency("10s", 1).simulate(async |world| {
        let staggered = async |n| {
            tokio::time::sleep(ms(n)).await;
            head(&world, "eth:1").await;
        };
        join_all((0..100).map(staggered)).await;
        assert_eq!(world.now(), secs(40) + ms(99));
    });
}

#[test]
fn a_slow_reader_with_small_reads_gets_all_of_a_large_reply_through_jitter() {
    with_latency("1ms..50ms", 1).simulate(async |world| {
        let large: String = (0..60_000).map(|n| format!("{n:05}")).collect();
        world.set("eth:1", Fault::new().respond("large", json!({ "result": large }))).await.unwrap();
        let call = rpc(1, "large", json!([large])).to_string();
        let mut stream = send(&world, &world.url("eth:1").unwrap(), &raw_post(&call)).await;
        let (mut reply, mut piece) = (Vec::new(), [0; 500]);
        while let length @ 1.. = stream.read(&mut piece).await.unwrap() {
            reply.extend_from_slice(&piece[..length]);
            tokio::time::sleep(ms(5)).await;
        }
        assert!(String::from_utf8(reply).unwrap().ends_with(&format!("\"{large}\"}}")));
    });
}

#[test]
fn a_provider_that_nobody_calls_has_no_socket() {
    with_latency("1ms", 1000).simulate(async |world| {
        head(&world, "eth:500").await;
        let listening = turmoil_net::netstat("10.0.0.1").to_string().matches("LISTEN").count();
        assert_eq!(listening, 1);
    });
}

#[test]
fn more_connections_at_once_than_the_usual_backlog_are_all_accepted() {
    eth(1).simulate(async |world| {
        let url = world.url("eth:1").unwrap();
        assert!(join_all((0..1100).map(|_| world.connect(&url))).await.iter().all(Result::is_ok));
    });
}

#[test]
fn a_connect_waits_out_a_partition() {
    eth(1).simulate(async |world| {
        world.set("eth:1", Fault::partitioned()).await.unwrap();
        assert!(timeout(secs(60), world.connect(&world.url("eth:1").unwrap())).await.is_err());
        let heal = async {
            world.advance_time(secs(60)).await.unwrap();
            world.lift("eth:1").await.unwrap();
        };
        tokio::join!(head(&world, "eth:1"), heal);
        assert_eq!(world.now(), secs(120) + ms(3));
    });
}

#[test]
fn latencies_are_within_their_range_and_follow_the_seed() {
    let round_trips = |seed| {
        with_latency("5ms..40ms", 1).seed(seed).simulate(async |world| {
            let mut took = Vec::new();
            for _ in 0..50 {
                let began = world.now();
                world.connect(&world.url("eth:1").unwrap()).await.unwrap();
                took.push((world.now() - began).as_millis());
            }
            took
        })
    };
    assert!(round_trips(1).iter().all(|took| (10..=80).contains(took)));
    assert_eq!(round_trips(1), round_trips(1));
    assert_ne!(round_trips(1), round_trips(2));
}

#[test]
fn a_stream_may_outlive_its_simulation() {
    let stream = eth(1).simulate(async |world| world.connect(&world.url("eth:1").unwrap()).await.unwrap());
    eth(1).simulate(async |world| {
        drop(stream);
        head(&world, "eth:1").await;
    });
}

#[test]
#[should_panic(expected = "waits for something that never happens")]
fn a_test_that_waits_for_ever_fails_at_once() {
    eth(1).simulate(async |_| std::future::pending::<()>().await);
}

#[test]
fn providers_mount_as_hosts_of_a_turmoil_sim() -> turmoil::Result {
    let mut sim = turmoil::Builder::new().rng_seed(1).build();
    let world = eth(2).mount(&mut sim)?;
    let own = world.clone();
    sim.client("router", async move {
        let mut stream = turmoil::net::TcpStream::connect(("eth-2", 18546)).await?;
        stream.write_all(raw_post(r#"{"id":1,"method":"eth_blockNumber"}"#).as_bytes()).await?;
        assert!(read_to_end(Box::new(stream)).await.contains(HEAD));
        own.set("eth:1", Fault::port_closed()).await?;
        assert!(own.connect(&own.url("eth:1")?).await.is_err());
        own.lift_all().await?;
        own.set("eth:1", Fault::rate_limit().latency(secs(2))).await?;
        let began = own.now();
        assert_eq!(post(&own, "eth:1", &rpc(1, "eth_chainId", json!([]))).await.status, 429);
        assert!(own.now() - began >= secs(2));
        Ok(())
    });
    sim.run()?;
    sim.bounce("eth-2");
    let own = world.clone();
    sim.client("again", async move {
        tokio::time::sleep(ms(10)).await;
        head(&own, "eth:2").await;
        Ok(())
    });
    sim.run()?;
    assert_eq!(world.history(&[])?.len(), 3);
    Ok(())
}
