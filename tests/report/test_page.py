"""The report in headless Chromium."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support import outside
from tests.support.captures import START, bundle, entity, frame, packet, pcap
from tests.support.commands import run
from transforms.report import tracks

pytestmark = pytest.mark.slow

UNITS = "byId('map').data.filter(t => t.meta === 'units').flatMap(t => t.x)"


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=outside.program("chromium"), args=flags)


@pytest.fixture
def opened(browser, tmp_path):
    @contextmanager
    def open_report(source, *flags):
        run("report", "--input", source, "--output", tmp_path / "report.html", *flags).ok()
        page, faults, requests = browser.new_page(offline=True), [], []
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
        page.goto((tmp_path / "report.html").as_uri())
        yield page
        page.close()
        assert faults == [] and [r for r in requests if r not in ("data", "blob")] == ["file"]

    return open_report


def test_the_slider_moves_the_entities_and_the_radio_plays(opened, sample):
    with opened(sample) as page:
        at_the_end = page.evaluate(UNITS)
        page.locator("#time").fill("10")
        assert len(at_the_end) >= 8 and page.evaluate(UNITS)[:8] != at_the_end[:8]
        page.select_option("#calls", index=1)
        page.wait_for_function("() => byId('audio').currentTime > 0")
        assert page.locator("#entities tbody tr").count() >= 8
        assert page.locator("#thinning").count() == 0


def test_names_stay_text(opened, tmp_path):
    names = ["<script>", "</script><script>window.ran=1</script>", '<a href="//x">{{1}}</a>']
    frames = [frame(*(entity(n, n, h, (1, h)) for n in names)) for h in (100, 0)]
    source = bundle(tmp_path / "in", [packet(f, START + n, names[1]) for n, f in enumerate(frames)])
    with opened(source, "--title", names[1]) as page:
        cells = page.locator("#entities td:nth-child(2)").all_text_contents()
        assert sorted(cells) == sorted(names) and page.title() == names[1]
        assert sorted(page.locator("#map .textpoint").all_text_contents()) == sorted(names)
        assert page.evaluate("window.ran") is None and page.locator("svg a").count() == 0


def test_the_tank_kill(opened):
    with opened(outside.data("recordings/tank-kill.pcap")) as page:
        assert page.locator(".totals dd").all_text_contents()[:4] == ["3", "1", "1", "1"]


def test_an_empty_capture(opened, tmp_path):
    with opened(pcap(tmp_path / "in", [])) as page:
        assert "no packets" in page.inner_text("header")


def test_thinning_is_told(opened, sample, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_POINTS", 100)
    with opened(sample) as page:
        assert "one point every" in page.inner_text("#thinning")
        assert page.evaluate("entities.flatMap(e => e.t).length") < 200
