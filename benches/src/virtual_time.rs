//! Requests per CPU-second in virtual time: chainsim with its model, history and trace, and bare hyper on `turmoil::Sim`.

use std::time::Duration;

use bytes::Bytes;
use chainsim::{Scenario, Setup, json};
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper_util::rt::TokioIo;
use turmoil::net::{TcpListener, TcpStream};

use crate::timing::{median, timed};
use crate::{Outcome, floor};

const LINK: Duration = Duration::from_millis(10);
const ROUNDS: usize = 5;

pub fn table() -> Outcome {
    println!("| Virtual time, requests per CPU-second | chainsim | `turmoil::Sim` | Ratio |\n|---|--:|--:|--:|");
    for (name, providers, every_ms, peer_calls) in [
        ("30 providers, a request a second", 30, 1000, 30),
        ("3 providers, a request a second", 3, 1000, 300),
        ("3 providers, back to back", 3, 0, 10_000),
    ] {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.push(100_000.0 / timed(|| chainsim(providers, every_ms, 100_000))?);
            theirs.push(f64::from(peer_calls) / timed(|| sim(providers, every_ms, peer_calls))?);
        }
        let (ours, theirs) = (median(ours), median(theirs));
        println!("| {name} | {ours:.0} | {theirs:.0} | {:.1}x |", ours / theirs);
    }
    println!("\nA virtual year with no traffic: {:.2} ms of CPU.", 1000.0 * timed(|| chainsim(30, 1000, 0))?);
    Ok(())
}

fn chainsim(providers: u32, every_ms: u64, calls: u32) -> Outcome {
    let reader = json!({ "pool": "eth", "call": { "method": "eth_blockNumber" }, "every": format!("{every_ms}ms"), "count": calls, "rotate": true });
    let scenario = json!({
        "duration": "365d",
        "chains": { "eth": { "kind": "eth", "block_time": "12s" } },
        "pools": { "eth": { "chain": "eth", "providers": providers } },
        "network": { "latency": format!("{}ms", LINK.as_millis()) },
        "clients": { "reader": reader },
    });
    let report = Scenario::from_json(&scenario, Setup::default())?.run()?;
    if report.clients["reader"].ok == u64::from(calls) { Ok(()) } else { Err(report.to_string().into()) }
}

/// The same calls, to each host in turn over connections that are kept alive.
fn sim(hosts: u32, every_ms: u64, calls: u32) -> Outcome {
    let mut builder = turmoil::Builder::new();
    let mut sim =
        builder.min_message_latency(LINK).max_message_latency(LINK).simulation_duration(Duration::MAX).build();
    for host in 0..hosts {
        sim.host(format!("eth-{host}"), || async {
            let listener = TcpListener::bind("0.0.0.0:80").await?;
            loop {
                tokio::spawn(floor::answer(listener.accept().await?.0));
            }
        });
    }
    sim.client("reader", async move {
        let (start, mut senders) = (tokio::time::Instant::now(), Vec::new());
        for call in 0..calls {
            if every_ms > 0 {
                tokio::time::sleep_until(start + Duration::from_millis(every_ms) * call).await;
            }
            if call < hosts {
                let stream = TcpStream::connect((format!("eth-{call}"), 80)).await?;
                let (sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
                tokio::spawn(connection);
                senders.push(sender);
            }
            let body = Bytes::from_static(br#"{"jsonrpc":"2.0","method":"eth_blockNumber","params":[],"id":1}"#);
            let request = Request::post("/").header("host", "eth").body(Full::new(body))?;
            let sender = &mut senders[(call % hosts) as usize];
            sender.ready().await?;
            sender.send_request(request).await?.into_body().collect().await?;
        }
        Ok(())
    });
    sim.run()
}
