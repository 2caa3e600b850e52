import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

from ess.report import revise_html
from tests.revise.support import FUTURE, noisy, record, revise, runs_of, scripted, slipping_runs

MARKUP = '</pre></title><script>document.title="ran"</script><img src=x.png>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


@pytest.fixture
def report(project):
    runs = slipping_runs(said=f"{MARKUP} password=hunter2")
    record([run | {"id": run["id"] + MARKUP, "synthetic": True} for run in runs])
    revise("run", "--agent", scripted(MARKUP), status=1)
    revise("run", "--agent", scripted({"rewrite": MARKUP, "diagnosis": MARKUP, "suggestions": [MARKUP]}))
    revise("adopt")
    record(runs_of(noisy((0.8, 15)), first=100, start=FUTURE))
    revise("report")
    return project / "revise-report.html"


def test_the_page_has_the_plot_the_lineage_and_the_jobs_and_text_stays_text(report):
    page = Page(report.read_text())
    dots = page.all("circle")
    assert [dot["class"] for dot in dots] == ["v1"] * 35 + ["v2"] * 15
    assert [group["class"] for group in page.all("g")] == ["start v1", "start v2", "drop"]
    drop_line = page.tags[page.tags.index(("g", {"class": "drop"})) + 1][1]
    assert float(dots[19]["cx"]) < float(drop_line["x1"]) < float(dots[20]["cx"])
    for words in ("-Run the tests.", f"+{MARKUP}", f"assistant: {MARKUP}", "malformed", "synthetic runs"):
        assert words in page.text
    assert "hunter2" not in page.text
    assert not page.all("script") + page.all("img") + page.all("link")
    assert all(link["href"].startswith("#") for link in page.all("a"))
    assert revise("report", "-o", "-").stdout == report.read_text()


def test_a_page_with_no_runs_and_one_with_very_many(project, monkeypatch):
    assert "No run has loaded this file." in revise("report", "-o", "-").stdout
    monkeypatch.setattr(revise_html, "_MOST_DOTS", 12)
    record(runs_of([1] * 14, transcript=[]))
    revise("report", "-o", "out/page.html")
    assert len(Page(Path("out/page.html").read_text()).all("circle")) == 7


@pytest.mark.browser
@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_the_page_in_a_browser(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert requests == [report.as_uri()]
        assert page.title() == "Instruction files · ess revise"
        assert page.locator("circle").first.is_visible()
        second = page.locator(".excerpt").nth(1)
        assert not second.locator("mark").is_visible()
        second.locator("summary").click()
        assert MARKUP in second.locator("mark").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        browser.close()


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md", ".ess/revise/history.db"])
def test_the_page_never_takes_the_place_of_an_input(project, name):
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    before = Path(name).read_bytes()
    assert "would replace the input" in revise("report", "-o", name, status=2).stderr
    assert Path(name).read_bytes() == before
