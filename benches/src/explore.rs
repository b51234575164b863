//! Seeds explored for each CPU-second, and how the time on the wall falls with a second thread.

use std::num::NonZeroUsize;
use std::time::Instant;

use chainsim::{Scenario, Search};
use cpu_time::ProcessTime;

use crate::Outcome;

const SEEDS: u64 = 2000;
const ROUNDS: usize = 3;

pub fn table() -> Outcome {
    println!(
        "\n| Exploring one virtual minute: 3 providers, a request a second | Seeds that fail | Seeds per CPU-second | On two threads | Two threads against one, on the wall |"
    );
    println!("|---|--:|--:|--:|--:|");
    for (name, client, expect) in [
        ("Failover, judged on recovery", "attempts: 3", "recovers_within: 5s"),
        ("Quorum, judged on its answers and recovery", "quorum: 2", "true_answers: true, recovers_within: 5s"),
        (
            "Failover, judged on its answers; shrinking included",
            "attempts: 3",
            "true_answers: true, monotonic_head: true",
        ),
    ] {
        let scenario = Scenario::parse(&format!(
            "duration: 1m
chains: {{ main: {{ kind: eth, block_time: 12s }} }}
pools: {{ eth: {{ chain: main, providers: 3 }} }}
network: {{ latency: 5ms..40ms }}
clients: {{ reader: {{ pool: eth, every: 1s, timeout: 2s, call: {{ method: eth_blockNumber }}, {client} }} }}
expect: [{{ client: reader, {expect} }}]"
        ))?;
        let (mut rounds, mut failing) = (Vec::new(), 0);
        for _ in 0..ROUNDS {
            let ([one_cpu, one_wall], failed) = timed(&scenario, 1)?;
            let ([two_cpu, two_wall], _) = timed(&scenario, 2)?;
            rounds.push([SEEDS as f64 / one_cpu, SEEDS as f64 / two_cpu, one_wall / two_wall]);
            failing = failed;
        }
        let [one, two, gain] = [0, 1, 2].map(|column| {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            rounds[ROUNDS / 2][column]
        });
        println!("| {name} | {}% | {one:.0} | {two:.0} | {gain:.2}x |", 100 * failing as u64 / SEEDS);
    }
    Ok(())
}

/// The seconds of CPU and of the wall that a search takes, and how many of its seeds fail.
#[expect(clippy::disallowed_methods, reason = "it measures real time")]
fn timed(scenario: &Scenario, threads: usize) -> Outcome<([f64; 2], usize)> {
    let (cpu, wall) = (ProcessTime::now(), Instant::now());
    let findings = scenario.explore(Search { threads: NonZeroUsize::new(threads), ..(0..SEEDS).into() })?;
    let failing: std::collections::BTreeSet<_> = findings.failures.iter().flat_map(|failure| &failure.seeds).collect();
    Ok(([cpu.elapsed().as_secs_f64(), wall.elapsed().as_secs_f64()], failing.len()))
}
