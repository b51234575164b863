"""Starts `chainsim serve` on free ports, for real clients to call."""

import json
import os
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest

BINARY = os.environ.get("CHAINSIM", str(Path(__file__).parents[2] / "target" / "debug" / "chainsim"))


class Served:
    def __init__(self, process):
        self.process = process
        self.greeting = greeting = json.loads(process.stdout.readline())
        self.control_url = greeting["control_url"]
        self.providers = greeting["providers"]

    def url(self, provider):
        return self.providers[provider]["url"]

    def ws_url(self, provider):
        return self.providers[provider]["ws_url"]

    def control(self, path, body=None):
        """A POST with a body, or else a GET. It must succeed."""
        data = None if body is None else json.dumps(body).encode()
        try:
            with urllib.request.urlopen(self.control_url + path, data, timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as refusal:
            pytest.fail(f"{path}: {refusal.code} {refusal.read().decode()}")

    def set(self, provider, **fields):
        self.control("/scenario", {"providers": {provider: fields}})


@pytest.fixture
def chainsim_binary():
    return BINARY


@pytest.fixture
def serve(tmp_path):
    """`serve(scenario, *flags, env={})`. The scenario is YAML text, a dict, or None for the built-in topology."""
    processes = []

    def start(scenario=None, *flags, env=None):
        arguments = [BINARY, "serve", "--free-ports", "--json", *flags]
        if scenario is not None:
            file = tmp_path / f"scenario-{len(processes)}.yaml"
            file.write_text(scenario if isinstance(scenario, str) else json.dumps(scenario))
            arguments.append(str(file))
        processes.append(subprocess.Popen(arguments, stdout=subprocess.PIPE, env=os.environ | (env or {})))
        return Served(processes[-1])

    yield start
    for process in processes:
        process.terminate()
        process.communicate(timeout=10)
