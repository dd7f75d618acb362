"""The layers point downward, and the docs say what the code does."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from conftest import ROOT
from helpers import EXAMPLE

import fitgauge as fg
from fitgauge import metrics
from fitgauge.families.registry import FAMILIES
from fitgauge.verdict import kinds as verdict

SOURCE = ROOT / "src" / "fitgauge"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
DOCS = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
README = (ROOT / "README.md").read_text(encoding="utf-8")
# From the bottom up. A module may import from its own entry and from earlier ones.
LAYERS = [
    *("errors", "notes", "formatting", "arrays", "metrics"),
    *("runtime", "linalg", "tables", "data", "predictor", "validation", "families", "model"),
    *("verdict", "report", "api", "__init__", "cli", "__main__"),
]


def layer(module):
    return LAYERS.index(module.partition(".")[0])


def imported(source, package):
    """The modules of fitgauge that any statement imports. The package itself is `__init__`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{parent}.{alias.name}" for alias in node.names]
        else:
            continue
        for top, *parts in (name.split(".") for name in names):
            if top == "fitgauge":
                while parts and ".".join(parts) not in MODULES:
                    parts.pop()
                yield ".".join(parts) or "__init__"


def imports_of(module):
    path = MODULES[module]
    package = ".".join(path.parent.relative_to(SOURCE.parent).parts)
    return set(imported(path.read_text(encoding="utf-8"), package)) - {module}


IMPORTS = {module: imports_of(module) for module in MODULES}


def test_imports_point_downward():
    assert [(m, o) for m, others in IMPORTS.items() for o in others if layer(o) > layer(m)] == []


def test_no_import_runs_in_a_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_only_the_registry_names_the_families_that_fit_chooses_from():
    own = [f"families.{family.name}." for family in FAMILIES]
    outside = [module for module in MODULES if not module.startswith("families.")]
    reaching = {m for m in outside if any(o.startswith(tuple(own)) for o in IMPORTS[m])}
    # The sweep is the polynomials' own entry point. Intervals borrow the flexible terms.
    assert reaching == {"api.sweeping", "model.calibration", "model.document"}


@pytest.mark.parametrize(
    ("source", "module"),
    [
        ("from fitgauge.api.fitting import fit", "api.fitting"),
        ("import os, fitgauge.api.fitting as f", "api.fitting"),
        ("from fitgauge import metrics", "metrics"),
        ("from fitgauge import fit", "__init__"),
        ("import fitgauge", "__init__"),
        ("from fitgauge.data.splits import shuffled", "data.splits.shuffled"),
        ("from .. import metrics", "metrics"),
        ("from .file import read_file", "model.file"),
        ("def later():\n    from fitgauge.cli import app", "cli"),
    ],
)
def test_every_form_of_import_is_seen(source, module):
    assert list(imported(source, "fitgauge.model")) == [module]


def test_every_public_name_and_option_is_documented():
    for name in fg.__all__:
        assert getattr(fg, name).__name__ == name
        assert name in DOCS
    for name in inspect.signature(fg.fit).parameters:
        assert f"`{name}" in DOCS


def test_every_note_code_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))
    codes = set(re.findall(r'Note\(\s*"(\w+)"', source))
    assert len(codes) > 15
    assert [code for code in codes if f"`{code}`" not in DOCS] == []


def test_the_readme_shows_the_real_report():
    assert str(fg.fit(EXAMPLE, "distance_m", degree=1)) in README


@pytest.mark.parametrize("module", [metrics, verdict])
def test_docstring_examples(module):
    result = doctest.testmod(module)
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.mark.parametrize(
    "use",
    [
        "import fitgauge",
        "import fitgauge as fg; fg.rsq([1, 2], [1, 3]); fg.mse([1], [2]); fg.rmse([1], [2])",
        "from fitgauge.cli import app; app(['--help'], standalone_mode=False)",
        "from fitgauge.cli import app; app(['fit', '--help'], standalone_mode=False)",
    ],
)
def test_light_uses_load_no_heavy_library(use):
    heavy = {"sklearn", "matplotlib", "pandas", "dask", "distributed", "scipy", "pyarrow"}
    script = f"{use}\nimport sys; sys.exit(', '.join({heavy} & set(sys.modules)) or 0)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
