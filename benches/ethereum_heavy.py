"""Ethereum's heavier methods beside anvil: long log queries, full blocks, traces and sending."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ethereum import LOGGING, SENDER, compare
from harness import ROUNDS, Server, anvil, chainsim, fetch, heading, result, rpc, wrk

LOG_BLOCKS = 10_000
FULL = 200
SENT = 1400


def scenario(tokens: float, ether: float) -> dict[str, Any]:
    chain = {"kind": "eth", "chain_id": 31337, "token_transfers_per_block": tokens, "ether_transfers_per_block": ether}
    return {"chains": {"eth": chain}, "pools": {"eth": {"chain": "eth", "providers": 1}}}


def mine(theirs: Server, transactions: int, blocks: int = 1) -> None:
    """Gives anvil a block of logging transactions, and then empty ones."""
    send = rpc("eth_sendTransaction", {"from": SENDER, "data": LOGGING, "gas": hex(100_000)})
    fetch(theirs.url, [send] * transactions)
    result(theirs.url, "anvil_mine", hex(blocks))


def race(name: str, ours: Server, theirs: Server, mine: Any, other: Any) -> None:
    sizes = f"{len(fetch(ours.url, mine)):,} / {len(fetch(theirs.url, other)):,}"
    load = partial(wrk, connections=8)
    compare(name, sizes, (ours, partial(load, ours.url, mine)), (theirs, partial(load, theirs.url, other)))


def send(server: Server, signed: list[str], mine: Callable[[], object]) -> int:
    """Sends the next of the signed transactions, and mines them."""
    batch = [rpc("eth_sendRawTransaction", signed.pop(0)) for _ in range(SENT)]
    for first in range(0, SENT, 100):
        assert b"error" not in fetch(server.url, batch[first : first + 100])
    mine()
    return SENT


def sending() -> None:
    with chainsim(scenario(0, 0)) as ours, anvil() as theirs:
        payments = [{"from": SENDER, "to": SENDER, "nonce": hex(nonce)} for nonce in range(SENT * ROUNDS)]
        signed = [result(ours.url, "eth_signTransaction", payment)["raw"] for payment in payments]
        compare(
            "`eth_sendRawTransaction`, mined",
            "",
            (ours, partial(send, ours, list(signed), partial(fetch, ours.control_url + "/advance", {"blocks": 1}))),
            (theirs, partial(send, theirs, list(signed), partial(result, theirs.url, "evm_mine"))),
        )


def main() -> None:
    heading("Real ports, per CPU-second", "chainsim", "anvil", "Ratio", "Reply bytes")
    with chainsim(scenario(FULL, 0)) as ours, anvil() as theirs:
        mine(theirs, FULL)
        for name, request in {
            f"A full block of {FULL} transactions": rpc("eth_getBlockByNumber", "latest", True),
            "Its receipts": rpc("eth_getBlockReceipts", "latest"),
            "Its traces": rpc("trace_block", "latest"),
            "Its logs": rpc("eth_getLogs", {}),
        }.items():
            race(name, ours, theirs, request, request)
    with chainsim(scenario(2, 1)) as ours, anvil() as theirs:
        for _ in range(128):
            mine(theirs, 3)
        batch = [rpc("eth_getBlockByNumber", hex(height), True) for height in range(1, 129)]
        race("A batch of 128 different full blocks, none cached", ours, theirs, batch, batch)
    sending()
    with chainsim(scenario(0.1, 0)) as ours, anvil() as theirs:
        for _ in range(LOG_BLOCKS // 100):
            mine(theirs, 10, blocks=100)
        query = rpc("eth_getLogs", {"fromBlock": "0x1", "toBlock": hex(LOG_BLOCKS)})
        race(f"`eth_getLogs`, {LOG_BLOCKS // 10:,} logs in {LOG_BLOCKS:,} blocks", ours, theirs, query, query)


if __name__ == "__main__":
    main()
