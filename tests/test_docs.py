"""The docs' examples, as a reader would type them."""

import re
import shlex

import pytest
from support import ROOT, cli, write

import bench

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_page_on_plugins():
    sources = blocks("plugins.md", "python")
    assert len(sources[0].splitlines()) <= 5 and len(sources[1].splitlines()) <= 20
    for name, source in zip(("my_model.py", "my_task.py", "my_plugin.py"), sources, strict=True):
        write(name, source)
    for line in "".join(blocks("plugins.md", "sh")).splitlines():
        done = cli(*shlex.split(line)[1:])
        assert done.exit_code == 0, done.stderr
    assert "negation:subject=She (distance ↑)" in cli("leaderboard").stdout


def test_the_page_on_python():
    names = {}
    exec(blocks("python.md", "python")[0], names)
    assert (len(names["rows"]), len(names["matrix"])) == (6, 2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


def test_the_page_on_clusters():
    (line,) = blocks("clusters.md", "sh")
    assert cli(*shlex.split(line)[1:]).exit_code == 0
    assert len(bench.load_results("results")) == 2
