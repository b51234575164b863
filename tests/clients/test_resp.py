"""The RESP proxy, between redis-py and a real Redis or Valkey on loopback."""

import os
import shutil
import socket
import subprocess
import time
from urllib.parse import urlsplit

import pytest
import redis
import requests
from conftest import BINARY

PING = b"PING\r\n"
PONG = b"+PONG\r\n"


def eventually(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline, "it did not come to hold"
        time.sleep(0.01)


@pytest.fixture
def store(tmp_path):
    """A direct client of a store of this test's own."""
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    assert server, "these tests need redis-server or valkey-server; tests/run installs one"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [server, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert any("ready to accept" in line.lower() for line in process.stdout)
        yield redis.Redis("127.0.0.1", port, protocol=2)
        process.terminate()


class Proxy:
    def __init__(self, serve, store_port, *flags, **variables):
        variables = {"HOST": "127.0.0.1", "PORT": store_port, "DB": "", "USERNAME": "", "PASSWORD": ""} | variables
        self.sim = serve(None, *flags, env={f"SIM_RESP_STORE_{name}": str(value) for name, value in variables.items()})
        self.url = self.sim.greeting["resp_url"]

    def send(self, path, body=None):
        url = self.sim.greeting["resp_control_url"] + path
        return requests.request("GET" if body is None else "POST", url, json=body, timeout=30)

    def control(self, action, body=None):
        reply = self.send("/resp/" + action, body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def state(self):
        return self.control("state")

    def connect(self):
        return socket.create_connection(("127.0.0.1", urlsplit(self.url).port), timeout=20)

    def used(self):
        """A connection that has reached the store."""
        client = self.connect()
        client.sendall(PING)
        assert client.recv(99) == PONG
        return client


def port_of(store):
    return store.get_connection_kwargs()["port"]


@pytest.fixture
def proxy(serve, store):
    return Proxy(serve, port_of(store))


def is_silent(client):
    client.settimeout(0.1)
    try:
        client.recv(1)
    except TimeoutError:
        return True
    finally:
        client.settimeout(20)
    return False


def test_it_relays_and_shows_what_was_stored(proxy, store):
    client, large = redis.Redis.from_url(proxy.url), os.urandom(4 << 20)
    client.set("sr:b", "2", ex=100)
    client.set("sr:a", "1")
    client.hset("sr:c", "field", "3")
    client.set("other", large)
    assert client.get("other") == large

    target = f"127.0.0.1:{port_of(store)}"
    keys = proxy.control("keys?pattern=sr:*&store=primary")
    assert 0 < keys["entries"][1].pop("ttl") <= 100
    entries = [
        {"key": "sr:a", "value": "1", "ttl": -1},
        {"key": "sr:b", "value": "2"},
        {"key": "sr:c", "value": None, "ttl": -1},
    ]
    assert keys == {"store": "primary", "target": target, "pattern": "sr:*", "count": 3, "entries": entries}
    counters = {"accepted": 1, "forwarded": 1, "carried": 1, "closed_by_cut_off": 0, "closed_when_idle": 0}
    state = {"name": "primary", "state": "forwarding", "target": target, "live_connections": 1, "latency_ms": 0}
    assert proxy.state() == state | {"counters": counters, "store_reachable": True}
    zeroed = state | {"counters": dict.fromkeys(counters, 0)}
    assert proxy.control("counters/reset", {}) == {"status": "counters reset", "proxy": zeroed}

    store.mset({f"sr:{n}": n for n in range(1200)})
    assert proxy.control("keys?pattern=sr:*")["count"] == 1203
    flushed = {"status": "flushed", "store": "primary", "target": target, "pattern": "sr:*", "removed": 1203}
    assert proxy.control("flush?pattern=sr:*", {}) == flushed
    assert store.keys() == [b"other"]
    assert (proxy.control("flush", {})["removed"], proxy.control("keys")["entries"]) == (1, [])


def test_a_client_that_closes_its_sending_half_is_answered(proxy):
    with proxy.connect() as client:
        client.sendall(PING)
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == PONG


def test_a_timeout_holds_old_and_new_connections_until_restored(proxy, store):
    with proxy.used() as old:
        cut = proxy.control("cutoff", {"kind": "timeout"})
        assert (cut["status"], cut["proxy"]["state"]) == ("cut off", "timeout")
        with proxy.connect() as new, proxy.connect() as abandoned:
            for client in (old, new, abandoned):
                client.sendall(b"INCR sent\r\n")
                assert is_silent(client)
            abandoned.close()
            eventually(lambda: proxy.state()["live_connections"] == 2)
            assert (proxy.state()["counters"]["forwarded"], proxy.control("keys")["count"]) == (1, 0)
            assert proxy.control("restore", {})["status"] == "restored"
            assert {old.recv(99), new.recv(99)} == {b":1\r\n", b":2\r\n"}


def test_an_error_closes_old_and_new_connections(proxy):
    with proxy.used() as old:
        cut = proxy.control("cutoff", {"kind": "error"})["proxy"]
        assert (cut["state"], cut["live_connections"], cut["counters"]["closed_by_cut_off"]) == ("error", 0, 1)
        assert old.recv(99) == b""
    with proxy.connect() as new:
        assert new.recv(99) == b""
    counters = {"accepted": 2, "forwarded": 1, "carried": 1, "closed_by_cut_off": 2, "closed_when_idle": 0}
    assert (proxy.state()["counters"], proxy.state()["store_reachable"]) == (counters, True)
    proxy.control("restore", {})
    proxy.used().close()


def test_latency_delays_each_answer_once(serve, store):
    proxy = Proxy(serve, port_of(store), "--clock", "manual")
    store.set("large", b"x" * (1 << 20))
    assert proxy.control("latency", {"ms": 5000})["proxy"]["latency_ms"] == 5000
    with proxy.connect() as client:
        client.sendall(b"GET large\r\n")
        eventually(lambda: "cmdstat_get" in store.info("commandstats"))
        assert is_silent(client)
        proxy.sim.control("/time/advance", {"ms": 4999})
        assert is_silent(client)
        eventually(lambda: proxy.sim.control("/time/advance", {"ms": 100}) and not is_silent(client))
        assert client.makefile("rb").read(9 + (1 << 20) + 2).endswith(b"x\r\n")


def test_an_idle_connection_is_closed_but_not_while_cut_off(serve, store):
    proxy = Proxy(serve, port_of(store), "--clock", "manual")
    with proxy.used() as client:
        proxy.control("cutoff", {"kind": "timeout"})
        proxy.sim.control("/time/advance", {"ms": 600_000})
        proxy.control("restore", {})
        assert is_silent(client)
        proxy.sim.control("/time/advance", {"ms": 119_000})
        assert is_silent(client)
        proxy.sim.control("/time/advance", {"ms": 1000})
        assert client.recv(99) == b""
    assert proxy.state()["counters"]["closed_when_idle"] == 1


def test_resets_on_the_control_port_reach_it(proxy):
    resets = [
        ("/history/clear", {}, "timeout"),
        ("/reset", {"pool": "eth-sim"}, "timeout"),
        ("/reset", {}, "forwarding"),
        ("/reset/all", {}, "forwarding"),
    ]
    for path, body, state in resets:
        proxy.control("cutoff", {"kind": "timeout"})
        proxy.control("latency", {"ms": 10})
        assert proxy.sim.control(path, body)["resp_proxies"] == ["primary"]
        assert (proxy.state()["state"], proxy.state()["latency_ms"]) == (state, 0)


def test_bad_requests_are_refused_and_change_nothing(proxy):
    assert proxy.send("/health").json() == {"status": "ok", "stores": ["primary"]}
    assert proxy.send("/resp").json() == {"stores": ["primary"]}
    before = proxy.state()
    for body in ({}, {"kind": "forwarding"}, {"kind": 3}):
        reply = proxy.send("/resp/cutoff", body)
        assert (reply.status_code, reply.json()["expected"]) == (400, ["timeout", "error"])
    assert [proxy.send("/resp/latency", body).status_code for body in ({}, {"ms": -1}, {"ms": "x"})] == [400] * 3
    unknown = proxy.send("/resp/cutoff?store=other", {"kind": "error"})
    assert (unknown.status_code, unknown.json()["stores"]) == (404, ["primary"])
    write = proxy.send("/resp/set", {"key": "a"})
    assert write.status_code == 404 and "cutoff" in write.json()["actions"]
    assert proxy.send("/resp/flush").status_code == 404
    assert proxy.state() == before


def test_the_control_port_logs_in_and_chooses_its_database(serve, store):
    store.execute_command("ACL", "SETUSER", "reader", "on", ">secret", "~*", "+@all")
    redis.Redis("127.0.0.1", port_of(store), db=2).set("here", "1")
    assert Proxy(serve, port_of(store), USERNAME="reader", PASSWORD="secret", DB=2).control("keys")["count"] == 1
    refused = Proxy(serve, port_of(store), USERNAME="reader", PASSWORD="mistaken").send("/resp/keys")
    assert refused.status_code == 503 and "mistaken" not in refused.text


def test_without_a_store_it_serves_and_says_so(serve):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = Proxy(serve, closed.getsockname()[1])
        ports = sum(len(at["endpoints"]) for at in proxy.sim.control("/providers")["providers"].values())
        assert proxy.sim.control("/ready")["listening"] == ports + 2
        assert proxy.state()["store_reachable"] is False
        assert [proxy.send("/resp/keys").status_code, proxy.send("/resp/flush", {}).status_code] == [503, 503]
        with proxy.connect() as client:
            assert client.recv(99) == b""


def test_the_store_is_left_alone_until_the_proxy_is_used(serve, store):
    seen = store.info("stats")["total_connections_received"]
    Proxy(serve, port_of(store)).sim.control("/ready")
    assert store.info("stats")["total_connections_received"] == seen


def test_a_bad_variable_is_named():
    env = os.environ | {"SIM_RESP_STORE_HOST": "127.0.0.1", "SIM_RESP_STORE_PORT": "many"}
    ended = subprocess.run([BINARY, "serve", "--free-ports"], env=env, capture_output=True, text=True, timeout=30)
    assert ended.returncode == 2 and "SIM_RESP_STORE_PORT" in ended.stderr
