"""deploy/, with no Docker and no cluster: the script runs against stand-ins, and its output meets the topology."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
WORLDS = [ROOT / "scenarios/src/file/builtin.yaml", DEPLOY / "router-world.yaml"]
STAND_IN = """#!/bin/sh
echo "${0##*/} $*" >> "$CALLS"
case "${0##*/} $*" in microk8s* | *apply*) cat > /dev/null ;; esac
"""


class Checkout:
    """A scratch copy of deploy/."""

    def __init__(self, folder):
        self.root, self.calls, tools = folder / "checkout", folder / "calls", folder / "tools"
        shutil.copytree(DEPLOY, self.root / "deploy")
        tools.mkdir()
        for tool in ("docker", "microk8s", "kubectl"):
            (tools / tool).write_text(STAND_IN)
            (tools / tool).chmod(0o755)
        self.env = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder), "CALLS": str(self.calls)}
        self.configure("BASE_DOMAIN=example.test")

    def configure(self, lines):
        with (self.root / "deploy/base-domain.env").open("a", newline="") as file:
            file.write(lines + "\n")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test", *arguments]
        return subprocess.run(
            command, cwd=self.root, env=self.env, check=True, capture_output=True, text=True
        ).stdout.strip()

    def run(self, *arguments):
        self.calls.write_text("")
        return subprocess.run(
            [self.root / "deploy/deploy.sh", *arguments], env=self.env, capture_output=True, text=True
        )

    def manifests(self):
        printed = self.run("--print").stdout
        assert "__" not in printed and not self.calls.read_text()
        return {(part["kind"], part["metadata"]["name"]): part["spec"] for part in yaml.safe_load_all(printed)}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def endpoints(world):
    """The kind of chain, the interface and the transport behind each port of a scenario file."""
    world, found = yaml.safe_load(world.read_text()), {}
    for pool in world["pools"].values():
        for transport, key in (("http", "ports"), ("ws", "ws_ports")):
            for port in re.findall(r"\d+", str(pool.get(key, ""))):
                found[int(port)] = (world["chains"][pool["chain"]]["kind"], pool.get("interface", "jsonrpc"), transport)
    return found


def test_the_service_and_the_image_have_every_port(checkout):
    providers = endpoints(WORLDS[0]) | endpoints(WORLDS[1])
    assert len(endpoints(WORLDS[0])) == 184
    listed = checkout.manifests()["Service", "chainsim"]["ports"]
    assert sorted(entry["port"] for entry in listed) == [*sorted(providers), 19000, 19100, 19101, 19102]
    assert len({entry["name"] for entry in listed}) == len(listed)
    http2 = {entry["port"] for entry in listed if entry.get("appProtocol") == "kubernetes.io/h2c"}
    assert http2 == {19100} | {port for port, (_, interface, _) in providers.items() if interface == "grpc"}
    spans = [span.split("-") for span in re.search("EXPOSE (.*)", (DEPLOY / "Dockerfile").read_text())[1].split()]
    exposed = {port for span in spans for port in range(int(span[0]), int(span[-1]) + 1)}
    assert exposed == {entry["port"] for entry in listed}


def test_one_replica_is_probed_on_routes_that_exist(checkout, serve):
    checkout.configure('SERVE_ARGS="--classic --seed 7"\r')
    manifests = checkout.manifests()
    deployment = manifests["Deployment", "chainsim"]
    (container,) = deployment["template"]["spec"]["containers"]
    assert (deployment["replicas"], deployment["strategy"]["type"]) == (1, "Recreate")
    assert (container["image"], container["imagePullPolicy"]) == ("chainsim:latest", "IfNotPresent")
    assert manifests["Service", "chainsim"]["selector"] == deployment["template"]["metadata"]["labels"]
    assert container["ports"] == [{"name": "control", "containerPort": 19000}]
    assert container["args"] == ["serve", "--bind", "0.0.0.0", "--classic", "--seed", "7"]
    sim = serve(None, *container["args"][3:])
    probed = [
        sim.control(container[probe]["httpGet"]["path"])["status"] for probe in ("readinessProbe", "livenessProbe")
    ]
    assert probed == ["ready", "ok"]


def test_each_public_name_leads_to_its_surface(checkout):
    checkout.configure("ROUTER_SERVICE=router")
    known = endpoints(WORLDS[0]) | {19000: "control", 19101: "resp"}
    routes = {
        (kind, *spec["hostnames"]): [
            known[to["port"]] if to["name"] == "chainsim" else to
            for rule in spec["rules"]
            for to in rule["backendRefs"]
        ]
        for (kind, _), spec in checkout.manifests().items()
        if kind.endswith("Route")
    }
    assert routes == {
        ("HTTPRoute", "sim-control.example.test"): ["resp", "control"],
        ("GRPCRoute", "lava-sim-grpc.example.test"): [("lava", "grpc", "http")],
        ("HTTPRoute", "lava-sim-rest.example.test"): [("lava", "rest", "http")],
        ("HTTPRoute", "lava-sim-ws.example.test"): [("eth", "jsonrpc", "ws")],
        ("HTTPRoute", "eth-sim-jsonrpc.example.test"): [{"name": "router", "port": 3360}],
    }


def test_the_router_config_names_every_provider_of_its_world(serve):
    kinds, named = {"ETH1": "eth", "BTC": "btc", "SOLANA": "solana", "LAVA": "lava"}, {}
    for provider in yaml.safe_load((DEPLOY / "router.yml").read_text())["direct-rpc"]:
        for node in provider["node-urls"]:
            assert "skip-verifications" not in node
            url = urlsplit(node["url"])
            named[url.port] = (
                kinds[provider["chain-id"]],
                provider["api-interface"],
                "ws" if url.scheme == "ws" else "http",
            )
    assert named == endpoints(WORLDS[1])
    assert serve(WORLDS[1].read_text()).control("/ready")["listening"] == len(named)


def test_it_builds_imports_applies_and_restarts(checkout):
    assert checkout.run().returncode == 0
    calls = checkout.calls.read_text().splitlines()
    assert calls[0].startswith("docker build --file deploy/Dockerfile --tag chainsim:latest")
    assert sorted(calls[1:3]) == ["docker save chainsim:latest", "microk8s ctr image import -"]
    assert [call.removeprefix("kubectl --namespace smart-router ") for call in calls[3:]] == [
        "apply --filename -",
        "rollout restart deployment/chainsim",
        "rollout status deployment/chainsim --timeout 180s",
    ]


@pytest.mark.parametrize("setting", ["BASE_DOMAIN=", "BASE_DOMAIN='a|b'", "SERVE_ARGS='\"]'"])
def test_a_bad_setting_is_named_before_anything_runs(checkout, setting):
    checkout.configure(setting)
    ended = checkout.run()
    assert (ended.returncode, checkout.calls.read_text()) == (2, "")
    assert setting.split("=")[0] in ended.stderr


def test_the_script_stamps_each_state_of_the_version(checkout, serve):
    def version():
        assert checkout.run().returncode == 0
        stamps = dict(re.findall(r"--build-arg (\w+)=(\S*)", checkout.calls.read_text()))
        assert list(stamps) == re.findall(r"ARG (\w+)", (DEPLOY / "Dockerfile").read_text())
        return serve(env=stamps).control("/version")

    def built(state, tag, describe):
        return {"version": tag, "commit": checkout.git("rev-parse", "HEAD"), "git_describe": describe, "state": state}

    assert version() == {"version": None, "commit": None, "git_describe": None, "state": "unknown"}
    checkout.git("init")
    checkout.git("add", ".")
    checkout.git("commit", "-m", "First")
    assert version() == built("untagged", None, checkout.git("rev-parse", "--short", "HEAD"))
    checkout.git("tag", "v1.4.0")
    checkout.configure("GATEWAY=another")
    assert version() == built("release", "v1.4.0", "v1.4.0")
    (checkout.root / "new.rs").touch()
    assert version() == built("untagged", None, "v1.4.0-dirty")
    checkout.git("add", ".")
    checkout.git("commit", "-m", "Second")
    assert version() == built("untagged", None, "v1.4.0-1-g" + checkout.git("rev-parse", "--short", "HEAD"))
