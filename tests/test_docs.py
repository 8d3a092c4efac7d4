"""Runs every Python block of the README and the manual, and checks the output shown after it."""

import inspect
import re
from pathlib import Path

import pytest
from matplotlib import pyplot
from sklearn.naive_bayes import GaussianNB

import marginselect
from marginselect import bounds, datasets, example

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
WITH_CODE = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))]
PUBLIC = {
    name: getattr(module, name)
    for module in (marginselect, bounds, datasets)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    namespace = {"__name__": "__main__"}
    for code, shown in BLOCK.findall(page.read_text(encoding="utf-8")):
        exec(compile(code, page.name, "exec"), namespace)
        assert capsys.readouterr().out.split() == shown.split()
    pyplot.close("all")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {link}"


def test_the_readme_and_the_index_list_every_page():
    pages = {page.name for page in (ROOT / "docs").glob("*.md")} - {"index.md", "changelog.md"}
    for contents in ROOT / "README.md", ROOT / "docs" / "index.md":
        listed = re.findall(r"^\| \[.*?\]\((\S+)\)", contents.read_text(encoding="utf-8"), re.M)
        assert pages <= {Path(link).name for link in listed}


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs" / "reference.rst").read_text(encoding="utf-8")
    assert set(re.findall(r"^   (\w+)$", text, re.MULTILINE)) == set(PUBLIC)


def test_every_public_function_says_what_it_returns():
    functions = {name: value for name, value in PUBLIC.items() if not inspect.isclass(value)}
    for kind in filter(inspect.isclass, PUBLIC.values()):
        for name in vars(kind):
            if not name.startswith("_") and inspect.isroutine(getattr(kind, name)):
                functions[f"{kind.__name__}.{name}"] = getattr(kind, name)
    lacking = [name for name, own in functions.items() if "Returns\n---" not in inspect.getdoc(own)]
    assert not lacking


def test_the_docstring_describes_every_parameter_and_result(binary):
    selector = marginselect.ValidationSelectorClassifier(GaussianNB(), refit=True).fit(*binary)
    names = [name for name in vars(selector) if not name.startswith("_")]
    entries = re.findall(r"^ {0,4}([a-z][\w, ]+?)(?: :.*)?$", selector.__doc__, re.MULTILINE)
    assert set(names) <= set(", ".join(entries).split(", "))


def test_the_example_prints_a_leaderboard_and_a_certificate(capsys):
    example.main()
    printed = capsys.readouterr().out
    assert len(re.findall(r"%  (yes|no)\n", printed)) == 8
    assert "from 8 candidates on 450 validation rows" in printed
