"""`chainsim serve` as a process: its ports, its environment, its signals and its limits."""

import http.client
import json
import resource
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from conftest import BINARY, Served

ONE_POOL = {"chains": {"eth": {"kind": "eth", "block_time": "1s"}}, "pools": {"eth": {"chain": "eth", "providers": 2}}}
CALL = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "eth_blockNumber", "params": []})


def connect(url):
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)


def ask(connection):
    connection.request("POST", "/", CALL, {"Authorization": "Bearer s3cret"})
    return connection.getresponse().read()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "one.json").write_text(json.dumps(ONE_POOL))
    return tmp_path / "one.json"


def test_the_built_in_topology_is_whole(serve):
    served = serve(None, "--classic", env={"SIM_RESP_STORE_HOST": "127.0.0.1"})
    assert len(served.control("/topology")["topology"]) == 43
    assert len(served.providers) == 174
    assert served.control("/ready") == {"status": "ready", "listening": 186, "expected": 186, "closed_by_scenario": []}
    assert ask(connect(served.url("eth-sim:1"))) == b'{"jsonrpc": "2.0", "id": 1, "result": "0x1312D00"}'
    assert served.control("/reset", {})["chains"] == ["btc", "eth", "lava", "ln", "solana", "sui"]
    heads = {"grpc": 25_000_000, "rest": 20_000_000, "tendermintrpc": 5_000_000}
    assert served.control("/advance", {"chain": "lava"})["heads"] == heads


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_while_a_request_hangs(serve, stop):
    served = serve(ONE_POOL)
    served.set("eth:1", mode="hang")
    connection = connect(served.url("eth:1"))
    connection.request("POST", "/", CALL)
    served.process.send_signal(stop)
    assert served.process.wait(timeout=10) == 0


def test_a_port_in_use_is_named_and_no_recording_is_overwritten(file, tmp_path):
    recording = tmp_path / "kept.jsonl"
    recording.write_text("earlier")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        arguments = [BINARY, "serve", file, "--port-offset", str(port - 18545), "--record", recording]
        refused = subprocess.run(arguments, capture_output=True, text=True, timeout=30)
    assert refused.returncode == 2
    assert f"port {port}" in refused.stderr and "--port-offset" in refused.stderr
    assert recording.read_text() == "earlier"


def test_the_environment_sets_the_ring_and_the_time_to_live(serve):
    served = serve(ONE_POOL, "--clock", "manual", env={"SIM_HISTORY_MAX": "2", "SIM_SCENARIO_TTL_SECONDS": "5"})
    served.set("eth:1", mode="error")
    connection = connect(served.url("eth:1"))
    for ms, word in [(0, b"error"), (4999, b"error"), (1, b"result")]:
        served.control("/time/advance", {"ms": ms})
        assert word in ask(connection)
    assert served.control("/history")["count"] == 2


@pytest.mark.parametrize("name", ["SIM_HISTORY_MAX", "SIM_SCENARIO_TTL_SECONDS", "SIM_LOG_LEVEL"])
def test_a_bad_variable_is_named(file, name):
    arguments = [BINARY, "serve", file, "--free-ports"]
    refused = subprocess.run(arguments, env={name: "-1"}, capture_output=True, text=True, timeout=30)
    assert refused.returncode == 2 and name in refused.stderr


def test_debug_logs_carry_the_worlds_time_the_provider_and_the_request(file):
    file.write_text(
        json.dumps(ONE_POOL | {"duration": "2s", "clients": {"a": {"pool": "eth", "call": {"method": "m"}}}})
    )
    logged = subprocess.run([BINARY, "run", file], env={"SIM_LOG_LEVEL": "debug"}, capture_output=True, text=True)
    assert 'request{at_ms=1001 provider="eth:1" method="m" id=2}' in logged.stderr


def test_a_recording_of_concurrent_clients_survives_a_kill(serve, tmp_path):
    recording = tmp_path / "recording.jsonl"
    served = serve(ONE_POOL, "--record", str(recording))

    def client(number):
        connection = connect(served.url(f"eth:{number % 2 + 1}"))
        for turn in range(50):
            ask(connection)
            if turn % 10 == 0:
                served.set("eth:1", error_probability=number / 10, blocks_behind=turn)

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(client, range(4)))
    served.process.kill()
    served.process.wait()
    replayed = subprocess.run([BINARY, "replay", recording, "--json"], capture_output=True, check=True)
    assert json.loads(replayed.stdout)["events"] == 1 + 4 * 55
    assert "s3cret" not in recording.read_text()


def test_running_out_of_descriptors_is_survived_and_explained(file):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    arguments = [BINARY, "serve", file, "--free-ports", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, preexec_fn=few_descriptors, **pipes) as process:
        try:
            url = Served(process).url("eth:1")
            held = [socket.create_connection(("127.0.0.1", urlsplit(url).port)) for _ in range(60)]
            assert b"ulimit -n" in process.stderr.readline()
            for connection in held:
                connection.close()
            assert b"result" in ask(connect(url))
        finally:
            process.terminate()


def test_run_real_waits_for_a_router_and_calls_it(serve, file):
    # Another simulator stands in for the router: its port is closed at first.
    router = serve(ONE_POOL, "--classic")
    router.set("eth:1", mode="port_closed")
    url = router.url("eth:1")
    scenario = ONE_POOL | {
        "duration": "500ms",
        "wait_for": {"url": url.replace("http", "tcp")},
        "clients": {"user": {"url": url, "every": "100ms", "call": {"method": "eth_chainId"}}},
        "expect": [{"client": "user", "success_rate": {"min": 1}, "served_by": {"eth:1": {"min": 1}}}],
    }
    file.write_text(json.dumps(scenario))
    assert subprocess.run([BINARY, "run", file], capture_output=True).returncode == 2
    with subprocess.Popen([BINARY, "run", file, "--real", "--free-ports", "--json"], stdout=subprocess.PIPE) as run:
        time.sleep(0.3)
        router.set("eth:1", mode="success")
        report = json.load(run.stdout)
    assert report["passed"] and report["clients"]["user"]["calls"] == 5
    assert router.control("/history")["count"] == 5
