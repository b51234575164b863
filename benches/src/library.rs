//! What a test in Rust pays for each thing that it does, at the usual size and far above it.

use chainsim::{Fault, Scenario, Setup, Value, json};

use crate::Outcome;
use crate::timing::{median, timed};

pub fn table() -> Outcome {
    println!("\n| From Rust, microseconds of CPU | 3 providers | 30 | 1,000 |\n|---|--:|--:|--:|");
    row("`simulate` starts and ends", |providers| {
        let scenario = Scenario::pool("eth", providers)?;
        each(1, || scenario.simulate(async |_| Ok(())))
    })?;
    row("`serve` starts and ends", |providers| {
        let scenario = Scenario::pool("eth", providers)?;
        each(1, || Ok(scenario.serve().map(drop)?))
    })?;
    row("`set` on one provider", |providers| {
        let scenario = Scenario::pool("eth", providers)?;
        each(10_000, || {
            scenario.simulate(async |world| {
                for _ in 0..10_000 {
                    world.set("eth:1", Fault::hang()).await?;
                }
                Ok(())
            })
        })
    })?;
    let call = json!({ "call": { "method": "eth_blockNumber" }, "every": "1s" });
    row("A call in virtual time, with a client on each provider", |providers| crowd(providers, &call))?;
    let subscribe = json!({ "subscribe": { "method": "eth_subscribe", "params": ["newHeads"] } });
    row("A push, with a subscriber on each", |providers| crowd(providers, &subscribe))
}

fn row(name: &str, seconds: impl Fn(usize) -> Outcome<f64>) -> Outcome {
    let cells = [3, 30, 1000].map(|providers| seconds(providers).map(|seconds| format!("{:.0}", 1e6 * seconds)));
    println!("| {name} | {} |", cells.into_iter().collect::<Outcome<Vec<_>>>()?.join(" | "));
    Ok(())
}

/// The seconds that each of the `count` things which `run` does takes.
fn each(count: usize, run: impl Fn() -> Outcome) -> Outcome<f64> {
    Ok(median((0..5).map(|_| timed(&run)).collect::<Outcome<_>>()?) / count as f64)
}

/// Plays as many clients as there are providers, each of which gets an answer a second.
fn crowd(providers: usize, client: &Value) -> Outcome<f64> {
    let clients = (1..=providers).map(|pid| {
        let mut client = client.clone();
        client["pool"] = pid.to_string().into();
        (pid.to_string(), client)
    });
    let pools = (1..=providers).map(|pid| (pid.to_string(), json!({ "chain": "eth", "providers": 1 })));
    let seconds = 30_000 / providers;
    let scenario = json!({
        "duration": format!("{seconds}s"),
        "chains": { "eth": { "kind": "eth", "block_time": "1s" } },
        "pools": pools.collect::<Value>(),
        "network": { "latency": "5ms..40ms" },
        "clients": clients.collect::<Value>(),
    });
    let scenario = Scenario::from_json(&scenario, Setup::default())?;
    let answers: u64 = scenario.run()?.clients.values().map(|client| client.ok).sum();
    each(answers as usize, || Ok(scenario.run().map(drop)?))
}
