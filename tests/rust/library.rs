//! The Rust test API, used as its documentation shows.

use std::time::Duration;

use chainsim::{Fault, Scenario, json};

use crate::support::repository;

#[test]
fn a_client_of_ones_own_fails_over_in_a_dozen_lines() -> Result<(), Box<dyn std::error::Error>> {
    Scenario::pool("eth", 2)?.seed(7).simulate(async |world| {
        world.set("eth:1", Fault::hang()).await?;
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "eth_blockNumber" }).to_string();
        for url in world.urls("eth")? {
            let reply = world.http_client().request(http::Request::post(url).body(call.clone().into())?);
            if tokio::time::timeout(Duration::from_secs(2), reply).await.is_ok() {
                break;
            }
        }
        world.advance_time(Duration::from_secs(3600)).await?;
        world.advance_blocks("eth", 5).await?;
        insta::with_settings!({ snapshot_path => repository().join("snapshots"), prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!("library", world.trace());
        });
        Ok(())
    })
}

#[test]
fn a_test_prints_how_to_run_it_again_and_takes_its_seed_from_the_environment() {
    let name = "library::a_client_of_ones_own_fails_over_in_a_dozen_lines";
    let mut test = std::process::Command::new(std::env::current_exe().unwrap());
    let printed = test
        .args(["--exact", name, "--nocapture", "--test-threads=2"])
        .env("CHAINSIM_SEED", "41")
        .output()
        .unwrap()
        .stderr;
    assert!(String::from_utf8(printed).unwrap().contains(&format!("CHAINSIM_SEED=41 cargo test {name}")));
}

#[tokio::test]
async fn real_ports_work_from_a_runtime_of_ones_own() -> Result<(), chainsim::Error> {
    let (one, other) = (Scenario::pool("eth", 1)?.serve()?, Scenario::pool("eth", 1)?.serve()?);
    one.set("eth:1", Fault::port_closed()).await?;
    assert_eq!(one.call("eth:1", "eth_chainId", json!([])).await, Err(chainsim::Error::new("connection refused")));
    assert_eq!(other.call("eth:1", "eth_chainId", json!([])).await?, "0x1");
    // A snapshot of it must not be empty, and so hold whatever happens.
    assert!(other.trace().starts_with("real ports keep no trace"));
    Ok(())
}
