"""Sui's GraphQL on real ports, beside bare hyper with a fixed reply."""

from functools import partial

from harness import BENCH, chainsim, fetch, heading, listening, per_cpu_second, row, wrk

SCENARIO = {"chains": {"sui": {"kind": "sui"}}, "pools": {"sui": {"chain": "sui", "providers": 3}}}
FIELDS = "sequenceNumber digest previousCheckpointDigest timestamp epoch { epochId }"
REQUESTS = {
    "The head poll": {"query": "{ serviceConfig { availableRange { last { sequenceNumber } } } }"},
    "A checkpoint, by a variable": {
        "query": f"query($n: UInt53) {{ checkpoint(sequenceNumber: $n) {{ {FIELDS} }} }}",
        "variables": {"n": 123_456},
    },
    "A page of 50 checkpoints": {"query": f"{{ checkpoints(last: 50) {{ nodes {{ {FIELDS} }} }} }}"},
}


def main() -> None:
    with chainsim(SCENARIO) as ours, listening(BENCH, "hyper-floor") as floor:
        heading("GraphQL, per CPU-second", "chainsim", "Bare hyper", "Share", "Reply bytes")
        for name, body in REQUESTS.items():
            reply = fetch(ours.url, body)
            assert b'"errors"' not in reply, reply
            rate, bare = per_cpu_second(*((server, partial(wrk, server.url, body)) for server in (ours, floor)))
            row(name, [rate, bare, f"{rate / bare:.0%}", len(reply)])


if __name__ == "__main__":
    main()
