"""The dashboard, in Chromium."""

import pytest

from harness import wait_until
from harness.browser import Browser
from harness.http import http_port, metrics
from harness.moves import Move

MARKUP = b"<img src=x onerror=alert(1)>\xff"
SHOWN = r"<img src=x onerror=alert(1)>\xff"


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    try:
        browser.start()
        yield browser
    finally:
        browser.close()


def url(node):
    return f"http://127.0.0.1:{http_port(node)}/"


def test_every_panel_fills_and_key_names_stay_text(browser, start_group):
    flags = ["--hotkeys-sample-ratio", 1, "--hotkeys-window", 3600, "--slowlog-log-slower-than", 0]
    group = start_group("--requirepass", "pässword", *flags)
    former = group.primary()
    former.stop()
    node = group.primary()
    client = node.client()
    client.must("SET", MARKUP, "x" * 20_480, "EX", 1800)
    client.must("LOCK.ACQUIRE", MARKUP, "worker-1", 600_000)
    client.must("CONFIG", "SET", "slowlog-log-slower-than", -1)

    browser.open(url(node))
    browser.wait_for("#badges", "primary")
    browser.wait_for("#group", "unreachable")
    browser.wait_for("#failovers", f"{former.address} → {node.address}")
    browser.wait_for("#expiries", "1 keys a minute")
    browser.wait_for("#shards", " KB")
    assert "Lookups/s" in browser.text("#shards") and "NaN" not in browser.text("#shards")
    for chart in ("throughput", "latency", "hit-rate", "memory", "lag"):
        browser.wait_for(f"#{chart}", "s ago")
    wait_until(lambda: client("GET", MARKUP) and "100%" in browser.text("#hit-rate .figure"))
    browser.wait_for("#big", "Sign in")
    assert "onerror" not in browser.text("body")

    browser.type("#password", "wrong\n")
    browser.wait_for("#refusal", "is wrong")
    browser.type("#password", "pässword\n")
    for panel in ("hot", "big", "locks", "slow"):
        browser.wait_for(f"#{panel}", SHOWN)
    assert "worker-1" in browser.text("#locks")
    assert browser.run("return document.querySelectorAll('main img').length") == 0
    assert (
        browser.run("return document.cookie + localStorage.length + sessionStorage.length") == "00"
    )
    assert [line for line in browser.console() if "401" not in line] == []
    asked = browser.run("return performance.getEntriesByType('resource').map((r) => r.name)")
    assert asked and all(name.startswith(url(node)) for name in asked)

    node.stop()
    browser.wait_for("#badges", "no answer")


def test_a_page_of_another_origin_cannot_read_it(browser, start_server, server):
    # The other page has no policy of its own, so it is the server's headers that must stop it.
    script = "return fetch(arguments[0]).then((response) => response.text(), () => 'refused')"
    browser.devtools("Page.setBypassCSP", enabled=True)
    try:
        browser.open(url(start_server()) + "healthz")
        assert "default" in browser.run(script, "/api/keys")
        for path in ("api/keys", "metrics"):
            assert browser.run(script, url(server) + path) == "refused"
    finally:
        browser.devtools("Page.setBypassCSP", enabled=False)


def test_the_slot_map_follows_a_move(browser, start_cluster):
    source, target = start_cluster().groups
    browser.open(url(source.primary()))
    browser.wait_for("#slots", "8,192")
    move = Move(source, target, (0, 191)).reach("copying")
    browser.wait_for("#slots", "0\u2013191")
    browser.wait_for("#slots", "copying")
    assert browser.run("return document.querySelectorAll('#slots rect.moving').length") == 1
    wait_until(lambda: metrics(target.primary())["cluster_moves"] == 1)
    move.finish()
    browser.wait_for("#slots", "8,384")
    browser.wait_for("#slots", "done")
    found = metrics(source.primary())
    assert (found["cluster_slots_owned"], found["cluster_slots_unassigned"]) == (8000, 0)
