"""What `fit`, `diagnose` and `check` return."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fitgauge.errors import encodable
from fitgauge.report.results import Results
from fitgauge.report.terminal import layout
from fitgauge.runtime.outputs import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Results):
    """The verdict on a model, and the evidence for it. Print it to read it."""

    def to_text(self, width: int = 80, full: bool = False) -> str:
        """The report on one screen or, if `full`, with every degree and term."""
        return "\n".join("".join(text for text, _ in line) for line in layout(self, width, full))

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one self-contained page, which is also written to `path` if given."""
        from fitgauge.report.page import page_of  # Matplotlib and Jinja2 are slow to import.

        page = page_of(self)
        if path is not None:
            with replacing(path, self.sources) as stream:
                stream.write(page.encode())
        return page

    def figures(self) -> "dict[str, Figure]":
        """The page's charts, by name, as Matplotlib figures."""
        from fitgauge.report.charts.figures import figures_of

        return figures_of(self)

    def _repr_html_(self) -> str:
        from fitgauge.report.page import page_of

        return page_of(self, embedded=True)

    def __repr__(self) -> str:
        return encodable(self.to_text())
