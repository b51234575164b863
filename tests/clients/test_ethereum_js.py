"""viem and ethers against Ethereum providers. The cases are in ethereum.js."""

import json
import subprocess
from pathlib import Path

import pytest


def run(case, served):
    script = Path(__file__).with_name("ethereum.js")
    subprocess.run(["node", script, case, json.dumps(served.providers), served.control_url], check=True, timeout=120)


def scenario(**options):
    return {"chains": {"eth": {"kind": "eth", **options}}, "pools": {"eth": {"chain": "eth", "providers": 2}}}


def test_viems_fallback_survives_a_hung_provider(serve):
    served = serve(scenario())
    served.set("eth:1", mode="hang")
    run("viemFallback", served)
    rows = served.control("/history")["history"]
    assert [(row["pid"], row["status"]) for row in rows][:2] == [("1", "hang"), ("2", "success")]


@pytest.mark.parametrize("case", ["viemSends", "ethersSends"])
def test_sends_a_transaction_and_waits_for_its_receipt(serve, case):
    run(case, serve(scenario(block_time="200ms")))


def test_viem_follows_a_reorg(serve):
    run("viemReorg", serve(scenario()))
