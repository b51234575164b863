"""`chainsim report` and the live view, in Chromium."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

EXAMPLES = Path(__file__).parents[2] / "scenarios" / "examples"
OUTAGE = EXAMPLES / "failing" / "outage.yaml"
POOL = {"chains": {"eth": {"kind": "eth"}}, "pools": {"eth": {"chain": "eth", "providers": 3}}}
MARKUP = '</script><img src=x onerror="window.ran=1"><!--{{script}}&amp;'
FAILED, OK = [220, 53, 69, 255], [42, 168, 137, 255]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "these tests need chromium, chromium-browser or google-chrome on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A page on which no script may fail, and nothing may break the content security policy."""
    page, errors = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def traced(chainsim_binary, tmp_path):
    """Runs a scenario, a file or a dict, and gives its trace."""

    def run(scenario):
        if isinstance(scenario, dict):
            (tmp_path / "scenario.json").write_text(json.dumps(scenario))
            scenario = tmp_path / "scenario.json"
        trace = tmp_path / "trace.jsonl"
        ran = subprocess.run([chainsim_binary, "run", scenario, "--trace", trace], capture_output=True)
        assert ran.returncode in (0, 1), ran.stderr
        return trace

    return run


@pytest.fixture
def show(chainsim_binary, page):
    def show(trace):
        subprocess.run([chainsim_binary, "report", trace, "-o", trace.with_suffix(".html")], check=True)
        page.goto(trace.with_suffix(".html").as_uri())
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")

    return show


def lane(page, name):
    return page.get_by_role("application", name=name, exact=True)


def at(page, name, share, y):
    """The place in a lane at a share of the time on show."""
    return {"x": 10 + share * (lane(page, name).bounding_box()["width"] - 20), "y": y}


def has_colour(page, name, colour, start, end):
    """Whether a lane has a pixel of this colour between two shares of its width."""
    script = """(canvas, [colour, start, end]) => {
      const { data } = canvas.getContext("2d").getImageData(canvas.width * start, 0, canvas.width * (end - start), canvas.height);
      return data.some((_, i) => i % 4 === 0 && colour.every((part, j) => data[i + j] === part));
    }"""  # noqa: E501
    return lane(page, name).evaluate(script, [colour, start, end])


def bands(page, provider, count):
    """Each band's label and times, by way of the keyboard."""
    found = []
    for _ in range(count):
        lane(page, f"provider {provider}").press("f")
        found.append(tuple(page.locator("#detail > h2, #detail > p").all_inner_texts()))
    return found


def call(url, method, headers=()):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": []}).encode()
    return json.load(urllib.request.urlopen(urllib.request.Request(url, body, dict(headers))))


def test_a_failed_expectation_leads_to_its_calls_and_faults(page, traced, show):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    show(traced(OUTAGE))
    assert [url for url in asked if not url.startswith(("file:", "data:"))] == []
    expect(page.locator("#status")).to_have_text("FAILED")
    expect(page.locator("#findings .chip")).to_have_text(
        ["42 calls 3m 18s to 3m 59s", "eth:1 hang", "eth:2 rate_limit"]
    )
    assert has_colour(page, "client wallet", FAILED, 0.55, 0.67)
    assert not has_colour(page, "client wallet", FAILED, 0, 0.53)
    assert has_colour(page, "provider eth:1", OK, 0.7, 1) and not has_colour(page, "provider eth:1", OK, 0.44, 0.64)

    page.get_by_role("button", name="42 calls").click()
    expect(page.locator("#range")).to_have_text(re.compile(r"^3m 5\.\d+s to 4m 13\.\d+s$"))
    expect(page.locator("#detail h2")).to_contain_text("call 199 failed")
    expect(page.locator("#detail .link")).to_have_text(
        ["eth:1 eth_blockNumber: hang", "eth:2 eth_blockNumber: rate_limit"]
    )
    page.locator("#findings").get_by_role("button", name="eth:1 hang").click()
    expect(page.locator("#detail")).to_contain_text("eth:1, 2m 30s to 4m")
    expect(page.locator("#detail")).to_contain_text("210 no answer")


def test_each_kind_of_verdict_names_its_own_calls(page, traced, show):
    expectations = [
        {"max_head_lag": 3},
        {"latency": {"min": {"max": "1s"}, "max": {"max": "200ms"}}},
        {"never_saw": ["HTTP 429"]},
        {"success_rate": {"min": 1}, "from": "8s"},
        {"calls": {"max": 1}, "until": "3s"},
        {"calls": {"max": 0}, "from": "9s"},
    ]
    faults = {"2s": {"blocks_behind": 5}, "4s": {"latency_ms": 300}, "7s": {"mode": "rate_limit"}}
    scenario = {
        "duration": "10s",
        "clients": {"reader": {"pool": "eth", "call": {"method": "eth_blockNumber"}}},
        "timeline": [{"at": at, "for": "2s", "scenario": {"eth:1": fault}} for at, fault in faults.items()]
        + [{"at": "9200ms", "every": "200ms", "times": 3, "for": "100ms", "scenario": {"eth:2": {"mode": "down"}}}],
        "expect": [{"client": "reader"} | expectation for expectation in expectations],
    }
    show(traced(POOL | scenario))
    assert [causes.locator(".chip").all_inner_texts() for causes in page.locator(".causes").all()] == [
        ["call 3 at 2s", "eth:1 blocks_behind 5"],
        ["2 calls 4s to 5s", "eth:1 latency_ms 300"],
        ["call 8 at 7s", "eth:1 rate_limit"],
        ["call 9 at 8s", "eth:1 rate_limit"],
        ["eth:1 blocks_behind 5"],
        ["eth:2 down · 3 times"],
    ]
    expect(page.locator("#detail")).to_contain_text("reader: call 3 at 2s")


@pytest.mark.parametrize("named", [{"chain": "side"}, {"pool": "second"}])
def test_a_reorg_is_drawn_on_the_chain_that_it_names(page, traced, show, named):
    scenario = {
        "duration": "10s",
        "chains": {"eth": {"kind": "eth"}, "side": {"kind": "eth"}},
        "pools": {"first": {"chain": "eth", "providers": 1}, "second": {"chain": "side", "providers": 1}},
        "clients": {"reader": {"pool": "second", "call": {"method": "eth_blockNumber"}}},
        "timeline": [{"at": "4s", "reorg": named | {"depth": 3}}],
        "expect": [{"client": "reader", "from": "5s", "latency": {"max": {"max": "1ms"}}}],
    }
    show(traced(scenario))
    chip = page.locator("#findings .chip", has_text="reorg")
    expect(chip).to_have_text([re.compile("^side reorg")])
    chip.click()
    expect(page.locator("#detail h2")).to_contain_text("reorg 3")


def test_contract_calls_are_trees_and_their_failures_are_linked(page, traced, show):
    def bid(at, caller, amount):
        actions = [{"type": "deposit", "amount": amount}]
        return {"at": at, "call": {"contract": "lot", "method": "bid", "caller": caller, "actions": actions}}

    create = {"contract": "lot", "blueprint": "auction", "caller": "seller", "args": {"closes": "1h"}}
    scenario = {
        "duration": "3m",
        "chains": {"htr": {"kind": "hathor", "block_time": "30s"}},
        "timeline": [{"at": "0s", "create": create}, bid("40s", "alice", 100), bid("70s", "bob", 5)],
        "expect": [{"at": "70s", "balance": {"contract": "lot"}, "equals": 1}],
    }
    trace = traced(scenario)
    # No built-in blueprint calls another, and a Python one needs the wheel.
    inner = {"contract": "bank", "method": "pay", "args": [MARKUP], "calls": [{"contract": "vault", "method": "open"}]}
    trace.write_text(trace.read_text().replace('"height":1002', f'"height":1002,"calls":[{json.dumps(inner)}]'))
    show(trace)
    expect(page.locator("#findings .chip")).to_have_text(["2 calls 30s to 1m", "1 call at 1m 30s"])
    tree = page.locator("#detail .calls")
    expect(tree.locator("b")).to_have_text(["lot.bid()", f"bank.pay({MARKUP})", "vault.open()"])
    expect(tree.locator("details details b").last).to_be_visible()
    expect(tree).to_contain_text("action deposit 100 HTR")
    expect(tree).to_contain_text("event bid 100 from lot")
    page.get_by_role("button", name="1 call at").click()
    expect(tree.locator(".error")).to_contain_text("fails TooLow")


def test_mouse_and_keys_move_about(page, traced, show):
    show(traced(OUTAGE))
    shown, detail, tooltip = page.locator("#range"), page.locator("#detail h2"), page.get_by_role("tooltip")
    lane(page, "chain mainnet").hover(position=at(page, "chain mainnet", 66 / 360, 60))
    expect(tooltip).to_contain_text("head 20,000,005")
    expect(tooltip).to_contain_text("eth:3: 20,000,000, 5 behind")
    lane(page, "chain mainnet").click(position=at(page, "chain mainnet", 120 / 360, 60))
    expect(detail).to_have_text("reorg 3")
    lane(page, "provider eth:2").click(position=at(page, "provider eth:2", 220 / 360, 45))
    expect(detail).to_contain_text(": rate_limit")

    page.mouse.wheel(0, -500)
    expect(shown).to_have_text(re.compile(r"^2m 5.* to 4m 1"))
    page.mouse.down()
    page.mouse.move(1, 1)
    page.mouse.up()
    expect(shown).to_have_text(re.compile(r"^3m .* to 5m"))
    page.keyboard.press("0")
    expect(shown).to_have_text("0s to 6m")

    page.get_by_role("button", name="42 calls").focus()
    for key in ["Tab", "Tab", "Tab", "ArrowRight", "ArrowRight"]:
        page.keyboard.press(key)
    expect(detail).to_contain_text("call 2 ok")
    page.keyboard.press("n")
    expect(page.locator("#detail")).to_contain_text("eth:1: timed out after 2s")
    page.keyboard.press("ArrowDown")
    expect(lane(page, "client indexer")).to_be_focused()

    page.get_by_role("button", name="light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 25)")


def test_text_from_a_trace_stays_text(page, traced, show):
    fault = {"mode": "error", "error_message": MARKUP}
    trace = traced(
        POOL
        | {
            "duration": "2s",
            "clients": {MARKUP: {"pool": "eth", "call": {"method": MARKUP}}},
            "timeline": [{"at": "0s", "scenario": {"eth:1": fault}}],
            "expect": [{"client": MARKUP, "success_rate": {"min": 1}}],
        }
    )
    unknown = {"at_ms": 5, "event": MARKUP, MARKUP: {"tip": [MARKUP]}, "client": 7, "big": 2**200}
    trace.write_text(trace.read_text() + json.dumps(unknown) + "\n")
    show(trace)
    detail = page.locator("#detail")
    expect(page.locator("#findings")).to_contain_text(f"{MARKUP}: success rate 0%")
    expect(detail).to_contain_text(f"eth:1 {MARKUP}: error")
    expect(detail).to_contain_text(f"error_message {MARKUP}")
    lane(page, "provider eth:1").hover(position=at(page, "provider eth:1", 0.5, 5))
    expect(page.get_by_role("tooltip")).to_contain_text(MARKUP)
    lane(page, f"events {MARKUP}").press("ArrowRight")
    expect(detail).to_contain_text(f"0: {MARKUP}")
    expect(detail).to_contain_text(f"big: {2**200}")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert "onerror" not in trace.with_suffix(".html").read_text()


def test_both_views_have_the_same_bands(page, serve, show, tmp_path):
    served = serve(POOL, "--clock", "manual", "--record", str(tmp_path / "recording.jsonl"))
    for path, body in [
        ("/scenario", {"providers": {"eth:1": {"mode": "down"}}}),
        ("/scenario", {"providers": {"eth:1": {"mode": "success", "latency_ms": 5, "error_probability": 0}}}),
        ("/reset", {}),
        ("/scenario", {"providers": {"eth:1": {"blocks_behind": 2}}, "ttl_ms": 500}),
        ("/scenario", {"providers": {"eth:1": {"mode": "hang"}}}),
    ]:
        served.control(path, body)
        served.control("/time/advance", {"ms": 1000})
    wanted = [
        ("down", "eth:1, 0s to 1s"),
        ("latency_ms 5", "eth:1, 1s to 2s"),
        ("blocks_behind 2", "eth:1, 3s to 3.5s"),
        ("hang", "eth:1, from 4s on"),
    ]
    page.goto(served.control_url)
    assert bands(page, "eth:1", 4) == wanted
    show(tmp_path / "recording.jsonl")
    assert bands(page, "eth:1", 4) == wanted


def test_the_live_view_refreshes_and_folds_idle_providers_away(page, serve):
    served = serve(env={"SIM_HISTORY_MAX": "3"})
    page.goto(served.control_url)
    expect(page.locator("#status")).to_have_text("live")
    expect(page.locator("#idle")).to_have_text(f"Show {len(served.providers)} idle providers")
    (first, second, *_) = served.providers

    served.set(first, blocks_behind=4)
    for method in ["eth_chainId", "eth_chainId", "eth_blockNumber", MARKUP]:
        call(served.url(first), method, {"Authorization": "Bearer secret"})
    expect(page.locator(".provider .label")).to_have_text([f"{first}3 requests, 1 failed"])
    lane(page, f"provider {first}").press("ArrowLeft")
    expect(page.locator("#detail h2")).to_contain_text(MARKUP)
    expect(page.locator("#detail")).to_contain_text("tip: 19999996")
    expect(page.locator("#detail")).not_to_contain_text("secret")

    call(served.url(second), "eth_chainId")
    expect(page.locator(".provider")).to_have_count(2)
    expect(lane(page, f"provider {first}")).to_be_focused()
    page.locator("#idle").click()
    expect(page.locator(".provider")).to_have_count(len(served.providers))
    served.process.terminate()
    expect(page.locator("#status")).to_have_text("server not answering")


@pytest.mark.parametrize("path", ["/", "/chart"])
def test_another_origin_cannot_read_the_live_view(serve, path):
    url = serve(POOL).control_url + path
    assert urllib.request.urlopen(url).status == 200
    for headers in [{"Origin": "http://elsewhere.test"}, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}]:
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(urllib.request.Request(url, headers=headers))


def test_a_dapp_reads_a_hathor_provider_from_another_origin(serve, browser):
    world = serve((EXAMPLES / "contracts" / "auction.yaml").read_text(), "--clock", "manual")
    world.control("/time/advance", {"ms": 60_000})
    page = browser.new_page()
    page.goto(world.url("slow:1") + "/v1a/version")
    read = "url => fetch(url, { headers: { 'x-requested-with': 'dapp' } }).then(reply => reply.json())"
    state = page.evaluate(read, world.url("live:1") + "/v1a/nano_contract/state?id=lot&fields[]=highest")
    assert state["fields"] == {"highest": {"value": 100}}
