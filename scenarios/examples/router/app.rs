//! What an application asks of the router. Each answer is reported, so that it can be judged.

use chainsim::{OwnClients, OwnResult, World, json};

use super::router::{Bug, Router, quantity};

pub const SCENARIO: &str = include_str!("scenario.yaml");

pub async fn play(world: World, own: OwnClients, bug: Option<Bug>) -> OwnResult {
    let router = Router::new(world.http_client(), world.urls("eth")?, bug);
    let (mut turns, app) = (own.get("app")?, own.get("app")?);
    let ask = async |call| app.watch(&call, router.call(&call)).await;
    let (mut next, mut nonce) = (world.head("mainnet")?, 0);
    while turns.tick().await {
        let head = ask(json!({ "method": "eth_blockNumber", "params": [] })).await;
        let Some(head) = head.ok().as_ref().and_then(quantity).filter(|head| *head >= next) else { continue };
        let [first, last] = [next, head.min(next + 9)];
        let range = json!({ "fromBlock": format!("{first:#x}"), "toBlock": format!("{last:#x}") });
        if ask(json!({ "method": "eth_getLogs", "params": [range] })).await.is_ok() {
            next = last + 1;
        }
        let balance = |account: &str| json!({ "method": "eth_getBalance", "params": [account, format!("{last:#x}")] });
        let _ =
            ask(json!([balance(&format!("0x{}", "51".repeat(20))), balance(&format!("0x{}", "52".repeat(20)))])).await;
        if let Some(transfer) = TRANSFERS.get(nonce).filter(|_| world.now().as_secs() >= 10 * (nonce as u64 + 1)) {
            // An application knows its own transaction, so it moves on when it sees the nonce used.
            let sent = ask(json!({ "method": "eth_sendRawTransaction", "params": [transfer] })).await.is_ok();
            nonce += usize::from(sent || used_nonces(&router).await > nonce as u64);
        }
    }
    Ok(())
}

async fn used_nonces(router: &Router) -> u64 {
    let count = router.call(&json!({ "method": "eth_getTransactionCount", "params": [SENDER, "latest"] })).await;
    count.ok().as_ref().and_then(quantity).unwrap_or(0)
}

/// The first development account, and its first two transfers, signed.
const SENDER: &str = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266";
const TRANSFERS: [&str; 2] = [
    "0x02f86a0180843b9aca0084b2d05e008252089470997970c51812dc3a010c7d01b50e0d17dc79c80180c001a04e93d04b7e972144cd63f13782316c0fed7769761a35d2a39b20af642469b89ca0519ac995e1ee3405ac3303b22577f26b4af3d297bb6e64f95f5adccc1a8eda9a",
    "0x02f86a0101843b9aca0084b2d05e008252089470997970c51812dc3a010c7d01b50e0d17dc79c80180c001a03bada2f56f21cf302e566a3756a3e95fa6b42d51a05f0881f8916364ed57efe6a0733be53a7db34cf48d4dda88806a7c910143a125572ef06a64c2545a550549af",
];
