"""The console, in headless Chromium. With SCREENSHOTS=DIRECTORY, it leaves pictures there."""

import http.server
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from kazoo.security import make_acl, make_digest_acl
from playwright.sync_api import expect, sync_playwright

from benches.ensemble import HOST
from tests.ensemble.raw import Raw
from tests.ensemble.support import BINARY, LIMIT, fill

from .support import corrupt

MARKUP = [
    "<img src=x onerror=alert(1)>",
    "<script>alert(1)",
    "\"'><svg onload=alert(1)>",
    "javascript:alert(1)",
    "a&path=%2Fzookeeper#b?c+d",
    "__proto__",
    "  spaced  ",
    "שלום",
    "é" * 16_000,
]

expect.set_options(timeout=LIMIT * 1000 / 2)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert chromium, "chromium is not on PATH; install it, or name another in CHROMIUM"
    # As a name whose owner has pointed it at this machine. No other name is looked up.
    names = f"--host-resolver-rules=MAP rebound.test {HOST}, MAP * ~NOTFOUND, EXCLUDE {HOST}"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[names, "--disable-quic"])


@pytest.fixture
def page(browser):
    """A tab in which no script may fail, open a dialog, break the CSP or ask another host."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 860}), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda it: "Content Security Policy" in it.text and faults.append(it.text))
    page.on("request", lambda it: it.url.startswith(f"http://{HOST}:") or faults.append(it.url))
    yield page
    page.close()
    assert faults == []


def address(member):
    return f"http://{HOST}:{member.http}/"


def photograph(page, name):
    if directory := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(directory) / f"{name}.png", full_page=True)


def go_to(page, path):
    page.get_by_label("Go to a path").fill(path)
    page.keyboard.press("Enter")


def test_members_charts_and_repairs_are_live(served, page):
    ensemble = served(3)
    odd = ensemble.followers()[0]
    corrupt(ensemble, odd)
    leader, other = ensemble.leader(), next(it for it in ensemble.followers() if it is not odd)
    page.goto(address(odd))
    rows = page.locator("#members tr")
    expect(rows.nth(leader.id - 1)).to_contain_text("leader")
    expect(rows.nth(odd.id - 1)).to_contain_text("(this one)follower")
    expect(page.locator("#agreement")).to_contain_text("Agrees with the leader")
    expect(page.locator("#incidents")).to_contain_text(re.compile("Repaired.*Diverged"))

    load = ["--servers", odd.address, "-c", "2", "-o", "4", "--warmup", "0", "--seconds", "4"]
    with subprocess.Popen([BINARY, "bench", *load], stdout=subprocess.DEVNULL):
        for chart, series in [("throughput", 3), ("latency", 3), ("syncs", 2)]:
            figures = page.locator(f"#{chart} .legend b")
            expect(figures).to_have_text([re.compile(r"^[1-9]")] * series)
        assert page.locator("#throughput .trace").count() == 3
    photograph(page, "overview")

    other.kill()
    expect(rows.nth(other.id - 1)).to_contain_text("unreachable")
    expect(page.locator("#tiles")).to_contain_text("2 of 3none to spare")
    leader.kill()
    expect(page.get_by_role("alert")).to_contain_text("not serving")
    page.emulate_media(color_scheme="dark")
    photograph(page, "no-quorum")
    odd.kill()
    expect(page.get_by_role("alert")).to_contain_text("No answer")
    odd.start()
    other.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    page.set_viewport_size({"width": 390, "height": 800})
    photograph(page, "narrow")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_names_and_data_stay_text(served, client, page):
    server = served().leader()
    zk = client(server)
    acl = [make_acl("world", "anyone", read=True), make_digest_acl(MARKUP[0], "pw", all=True)]
    for name in MARKUP:
        zk.create(f"/{name}", f"</pre>{name}".encode(), acl)
    zk.create("/evil\u202etxt.exe", b"bell\x07 escape\x1b[2J")
    for name in MARKUP:
        page.goto(address(server) + "#path=/")
        page.locator("#children").get_by_text(name[:200].strip(), exact=True).click()
        expect(page.locator("#data")).to_contain_text(f"</pre>{name}")
        assert page.locator("#crumbs a").last.text_content() == name
        expect(page.locator("#acl")).to_contain_text(f"digest:{MARKUP[0]}:x")
        assert page.locator("#tree :is(img, script, svg)").count() == 0
    page.get_by_role("link", name="root").click()
    page.get_by_text(r"evil\u{202e}txt.exe").wait_for()
    photograph(page, "names")
    page.get_by_text(r"evil\u{202e}txt.exe").click()
    expect(page.locator("#data")).to_have_text(r"bell\u{7} escape\u{1b}[2J")
    page.goto(address(server) + "#path=<img src=x onerror=alert(1)>")
    expect(page.locator("#refusal")).to_contain_text("Bad path")


def test_many_children_and_large_or_binary_values(served, page):
    server = served().leader()
    children = sorted(fill(server, "/many", 30_000, size=3))
    with Raw.when_serving(server) as raw:
        raw.set("/many", bytes(range(256)) * 4000)
        raw.create("/text", "€".encode() * 30_000)
    page.goto(address(server) + "#path=/many")
    shown = page.locator("#children .name")
    expect(shown).to_have_text(children[:100])
    expect(page.locator("#data-size")).to_have_text("the first 64 KiB of 1,000 KiB, binary")
    expect(page.locator("#data")).to_contain_text("00000040  40 41 42 43")
    photograph(page, "binary")
    page.locator("#more-children").click()
    expect(shown).to_have_text(children[:200])
    page.get_by_label("Filter").fill("9999")
    expect(shown).to_have_text(["n19999", "n29999", "n9999"])

    go_to(page, "/text")
    expect(page.locator("#data")).to_have_text("€" * (65_536 // 3))
    page.locator("#more-data").click()
    expect(page.locator("#data")).to_have_text("€" * 30_000)
    page.get_by_role("button", name="Hex").click()
    expect(page.locator("#data")).to_contain_text("e2 82 ac")


def test_more_is_shown_only_while_logged_in(served, client, page):
    server = served().leader()
    client(server).create("/anns", b"hers alone", [make_digest_acl("ann", "pässword", all=True)])
    page.goto(address(server) + "#path=/")
    page.get_by_text("no access").click()
    expect(page.locator("#refusal")).to_contain_text("does not let you read")
    page.get_by_role("button", name="Log in").click()
    page.get_by_label("User").fill("ann")
    page.get_by_label("Password").fill("pässword")
    photograph(page, "login")
    page.keyboard.press("Enter")
    expect(page.locator("#data")).to_have_text("hers alone")
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"
    page.get_by_role("button", name="Log out ann").click()
    expect(page.locator("#refusal")).to_be_visible()
    assert "hers alone" not in page.content()


class Blank(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<body>another origin</body>")


def test_a_page_of_another_origin_gets_nothing(served, browser):
    server = served().leader()
    target, page = address(server), browser.new_page()
    fetch = "([url, mode]) => fetch(url, {mode}).then(() => 'read', () => 'refused')"
    embed = """([tag, src]) => new Promise(done => document.body.append(Object.assign(
        document.createElement(tag),
        {src, onload: () => done('loaded'), onerror: () => done('refused')})))"""
    with http.server.ThreadingHTTPServer((HOST, 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://{HOST}:{other.server_port}/")
        assert page.evaluate(fetch, [page.url, "cors"]) == "read"
        for path in ["", "metrics", "commands/mntr", "api/overview", "api/znode?path=/"]:
            for mode in ["cors", "no-cors"]:
                assert page.evaluate(fetch, [target + path, mode]) == "refused"
        assert page.evaluate(embed, ["img", f"{target}console/icon.svg"]) == "refused"
        page.evaluate(embed, ["iframe", target])
        assert page.frames[1].url.startswith("chrome-error:")
        other.shutdown()
    assert page.goto(f"http://rebound.test:{server.http}/api/znode?path=/").status == 403
    assert page.goto(target).status == 200
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>markup</b>'")
    page.close()
