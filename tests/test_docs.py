"""The docs' examples run, print what the docs show, and link to places that exist."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT
from typer.testing import CliRunner

from fitgauge.cli import app

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
NUMBER = re.compile(r"\d+\.\d+")


def examples(page):
    found = EXAMPLE.findall(page.read_text(encoding="utf-8"))
    return [block for block in found if block[0] == "python" or block[1].startswith("fitgauge")]


def assert_reads_as(printed, shown):
    """A line of dots stands for any lines. A long number's last digits may differ by machine."""
    excerpts = shown.split("...\n")
    pattern = r"(?:.*\n)*?".join(
        f"({NUMBER.pattern})".join(map(re.escape, NUMBER.split(text))) for text in excerpts
    )
    match = re.fullmatch(pattern, printed)
    assert match, printed
    expected = list(map(float, NUMBER.findall(shown)))
    assert list(map(float, match.groups())) == pytest.approx(expected, rel=1e-4)


def run(line):
    arguments = shlex.split(line, comments=True)[1:]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == int(line.endswith("# exits with 1")), (line, result.output)
    return result.output


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code, shown in examples(page):
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        else:
            printed = "".join(map(run, code.splitlines()))
        if shown:
            assert_reads_as(printed, shown)


@pytest.mark.parametrize("shown", ["a 1.6\n...\n", "b\n...\n", "a 1.5\nc\n", "...\nb\n"])
def test_an_excerpt_must_be_true(shown):
    assert_reads_as("a 1.5\nb\nc\n", "a 1.5\n...\nc\n")
    with pytest.raises(AssertionError):
        assert_reads_as("a 1.5\nb\nc\n", shown)


def test_links():
    for page in PAGES:
        for link in re.findall(r"]\(([^)]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / (name or page.name)
            assert target.is_file(), (page.name, link)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                anchors = [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ]
                assert anchor in anchors, (page.name, link)
