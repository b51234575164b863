"""Bitcoin, Lightning and Solana over JSON-RPC, beside bare hyper."""

from functools import partial

from harness import BENCH, chainsim, fetch, heading, listening, per_cpu_second, result, row, rpc, wrk

KINDS = ("btc", "ln", "solana")
SCENARIO = {
    "chains": {kind: {"kind": kind} for kind in KINDS},
    "pools": {kind: {"chain": kind, "providers": 1} for kind in KINDS},
}


def main() -> None:
    with chainsim(SCENARIO) as ours, listening(BENCH, "hyper-floor") as hyper:
        btc, ln, solana = (ours.providers[f"{kind}:1"]["url"] for kind in KINDS)
        slot = result(solana, "getBlocks", result(solana, "getSlot") - 20)[0]
        heading("JSON-RPC, per CPU-second", "chainsim", "Bare hyper", "Share", "Reply bytes")
        for chain, url, call in [
            ("Bitcoin", btc, rpc("getblockcount")),
            ("Bitcoin", btc, rpc("getblock", result(btc, "getbestblockhash"))),
            ("Bitcoin, verbose", btc, rpc("getblock", result(btc, "getbestblockhash"), 2)),
            ("Lightning", ln, rpc("getinfo")),
            ("Solana", solana, rpc("getLatestBlockhash")),
            ("Solana", solana, rpc("getBlock", slot)),
        ]:
            result(url, call["method"], *call["params"])
            own, bare = per_cpu_second((ours, partial(wrk, url, call)), (hyper, partial(wrk, hyper.url, call)))
            row(f"{chain} `{call['method']}`", [own, bare, f"{own / bare:.0%}", len(fetch(url, call))])


if __name__ == "__main__":
    main()
