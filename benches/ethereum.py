"""Ethereum on real ports beside anvil: HTTP under wrk, and WebSocket calls and pushes."""

import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import (
    BENCH,
    CONNECTIONS,
    SECONDS,
    Server,
    anvil,
    chainsim,
    fetch,
    heading,
    listening,
    per_cpu_second,
    result,
    row,
    rpc,
    started,
    wrk,
)

SCENARIO = {"chains": {"eth": {"kind": "eth"}}, "pools": {"eth": {"chain": "eth", "providers": 3}}}
SENDER = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"
# Creation code that logs one word under three topics, as a token transfer does.
LOGGING = "0x60016002600360206000a3"


def fill_like(ours: Server, theirs: Server) -> None:
    """Gives anvil's newest block as many transactions and logs as ours, so that their replies are of a size."""
    for receipt in result(ours.url, "eth_getBlockReceipts", "latest"):
        work = {"data": LOGGING} if receipt["logs"] else {"to": SENDER}
        result(theirs.url, "eth_sendTransaction", {"from": SENDER} | work)
    result(theirs.url, "evm_mine")


def requests(server: Server) -> dict[str, Any]:
    block = result(server.url, "eth_getBlockByNumber", "latest", False)
    transaction = block["transactions"][0]
    return {
        "`eth_blockNumber`": rpc("eth_blockNumber"),
        "`eth_chainId`": rpc("eth_chainId"),
        "`eth_getBalance`": rpc("eth_getBalance", SENDER, "latest"),
        "`eth_getBlockByNumber`": rpc("eth_getBlockByNumber", "latest", False),
        "`eth_getBlockByNumber`, full": rpc("eth_getBlockByNumber", "latest", True),
        "`eth_getBlockByHash`": rpc("eth_getBlockByHash", block["hash"], False),
        "`eth_getTransactionByHash`": rpc("eth_getTransactionByHash", transaction),
        "`eth_getTransactionReceipt`": rpc("eth_getTransactionReceipt", transaction),
        "`eth_getLogs`, one block": rpc("eth_getLogs", {"blockHash": block["hash"]}),
        "`eth_call`": rpc("eth_call", {"from": SENDER, "to": SENDER}, "latest"),
        "`eth_feeHistory`": rpc("eth_feeHistory", "0x1", "latest", [25, 75]),
        "A batch of 100 `eth_blockNumber`": [rpc("eth_blockNumber") | {"id": n} for n in range(100)],
    }


def ws_calls(url: str) -> int:
    return int(subprocess.check_output([BENCH, "ws-calls", url, str(CONNECTIONS), str(SECONDS)]))


def ws_pushes(url: str, subscribers: int, mine: Callable[[], object]) -> int:
    blocks = 50_000 * SECONDS // subscribers
    with started(BENCH, "ws-pushes", url, str(subscribers), str(blocks)) as load:
        assert load.stdout and load.stdout.readline()
        for _ in range(blocks):
            mine()
            assert load.stdout.readline()
    return blocks * subscribers


def compare(name: str, sizes: str, *contenders: tuple[Server, Callable[[], int]]) -> None:
    ours, theirs = per_cpu_second(*contenders)
    row(name, [ours, theirs, f"{ours / theirs:.1f}x", sizes])


def main() -> None:
    with chainsim(SCENARIO) as ours, anvil() as theirs, listening(BENCH, "hyper-floor") as floor:
        fill_like(ours, theirs)
        heading("Real ports, per CPU-second", "chainsim", "anvil", "Ratio", "Reply bytes")
        for (name, mine), other in zip(requests(ours).items(), requests(theirs).values(), strict=True):
            sizes = f"{len(fetch(ours.url, mine)):,} / {len(fetch(theirs.url, other)):,}"
            compare(name, sizes, (ours, partial(wrk, ours.url, mine)), (theirs, partial(wrk, theirs.url, other)))

        our_ws, their_ws = ours.providers["eth:1"]["ws_url"], theirs.url.replace("http", "ws")
        compare("WebSocket calls", "", (ours, partial(ws_calls, our_ws)), (theirs, partial(ws_calls, their_ws)))
        advance = partial(fetch, ours.control_url + "/advance", {"blocks": 1})
        for subscribers in (100, 1000):
            compare(
                f"`newHeads` pushes, {subscribers:,} subscribers",
                "",
                (ours, partial(ws_pushes, our_ws, subscribers, advance)),
                (theirs, partial(ws_pushes, their_ws, subscribers, partial(result, theirs.url, "evm_mine"))),
            )
        (bare,) = per_cpu_second((floor, partial(wrk, floor.url, rpc("eth_blockNumber"))))
        row("The floor: bare hyper, a fixed reply", [bare, "", "", ""])


if __name__ == "__main__":
    main()
