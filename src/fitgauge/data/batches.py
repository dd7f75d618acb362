"""A split's training rows as the solvers see them: inputs and a target, in parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate
from typing import Self

from fitgauge.arrays import Floats, Integers, as_span
from fitgauge.data.dataset import Dataset
from fitgauge.data.encoding import Encoding
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import Split
from fitgauge.linalg.rows import Batch, HeldRows, Rows
from fitgauge.runtime.threads import Result


def training_rows(data: SplitData, encoding: Encoding) -> Rows:
    mean_weight = data.stats.train.mean_weight
    held = _held(data.dataset, data.split, encoding, mean_weight)
    if data.chunks is None:
        return held
    shape = {field.name: getattr(held, field.name) for field in fields(Rows)}
    shape["bounds"] = (0, *accumulate(data.stats.sizes.tolist()))
    totals = tuple((data.stats.weights / mean_weight).tolist())
    return _StreamedRows(data=data, encoding=encoding, held=held, part_weights=totals, **shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class _StreamedRows(Rows):
    data: SplitData
    encoding: Encoding
    # Those of the table's sample.
    held: HeldRows
    part_weights: tuple[float, ...]
    regroupings: tuple[Sequence[Sequence[int]], ...] = ()

    def reduce(
        self,
        function: Callable[[Batch], Result],
        merge: Callable[[Result, Result], Result],
        terms: int,
    ) -> Result:
        encoding, regroupings = self.encoding, self.regroupings
        mean_weight = self.data.stats.train.mean_weight

        def of_chunk(chunk: Dataset, split: Split) -> Result | None:
            rows = _held(chunk, split, encoding, mean_weight)
            for groups in regroupings:
                rows = rows.regrouped(groups)
            return rows.reduce(function, merge, terms) if len(rows) else None

        return self.data.reduce(of_chunk, merge, "Fitting")

    def weight(self, part: int) -> float:
        return self.part_weights[part]

    def thinned(self, size: int) -> HeldRows:
        return self.held.thinned(size)

    def _joined(self, groups: Sequence[Sequence[int]]) -> Self:
        return replace(
            self,
            held=self.held.regrouped(groups),
            part_weights=tuple(sum(map(self.weight, group)) for group in groups),
            regroupings=(*self.regroupings, groups),
        )


def _held(dataset: Dataset, split: Split, encoding: Encoding, mean_weight: float) -> HeldRows:
    encode, target = encoding.encoder(dataset.features), dataset.target.values

    def load(rows: Integers) -> tuple[Floats, Floats]:
        span = as_span(rows)
        return encode(span), target[span]

    return HeldRows(
        load=load,
        order=split.train,
        weights=dataset.weights.values / mean_weight if dataset.weights else None,
        bounds=split.bounds,
        columns=len(encoding.inputs),
        shifts=encoding.shifts,
        first_fold=split.first_fold,
        forward=split.forward,
        leave_one_out=split.leave_one_out,
        distinct_share=split.distinct_share,
    )
