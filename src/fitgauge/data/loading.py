"""From a source to data: whole if the table is short, and else by a first pass and a sample."""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fitgauge.arrays import check_target_varies, evenly_spread
from fitgauge.data.chunks import Chunks, open_chunks
from fitgauge.data.dataset import (
    Dataset,
    Roles,
    choose_columns,
    join_datasets,
    without_idle_columns,
    without_ids,
)
from fitgauge.data.gap_codes import (
    GapCodes,
    count_codes,
    find_gap_codes,
    gap_code_notes,
    read_gap_codes,
    with_gaps,
)
from fitgauge.data.profile import Profile, merge_profiles, profile_columns
from fitgauge.data.schema import Schema
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData, for_testing
from fitgauge.data.splits.copies import Repeats
from fitgauge.data.splits.ranks import compared_features, contents
from fitgauge.data.splits.splitter import LongTable, split_table
from fitgauge.data.usable import Usable, usable_rows
from fitgauge.data.weights import Weighting, WeightSource, weight_column, weight_source
from fitgauge.errors import quoted
from fitgauge.notes import Note
from fitgauge.runtime.workers import Workers
from fitgauge.tables.reader import read_column
from fitgauge.tables.settling import with_settled_columns
from fitgauge.tables.source import Source, sample_rows
from fitgauge.tables.table import Table


@dataclass(frozen=True, eq=False)
class _Scan:
    samples: list[Dataset]
    # Of the features, and then of the target and any order.
    profiles: list[Profile]
    repeats: Repeats

    def merge(self, later: "_Scan") -> "_Scan":
        profiles = merge_profiles(self.profiles, later.profiles)
        return _Scan(self.samples + later.samples, profiles, self.repeats.merge(later.repeats))


def load_training(
    source: Source, roles: Roles, weights: Any, settings: Settings, workers: Workers
) -> tuple[SplitData, Weighting | None]:
    roles = replace(roles, weights=weight_column(weights, source.head))

    def build(table: Table, target: Any) -> Dataset:
        return choose_columns(table, replace(roles, target=target), bool(source.pieces))

    def load(source: Source) -> tuple[SplitData, Weighting | None]:
        dataset, chunks = _open(source, build, roles.target, workers)
        dataset = dataset if chunks else read_gap_codes(dataset, settings)
        weighting = None
        if given := weight_source(weights, dataset):
            given.check_length(chunks.rows if chunks else len(dataset))
            dataset, chunks = given.apply(dataset), chunks and chunks.then(given.apply)
            weighting = given.weighting
        if chunks:
            compared = compared_features(dataset, settings)
            chunks, dataset, scan = _first_pass(source, chunks, dataset, compared, settings)
            # The first rows of a column may have been empty, or all alike.
            dataset = without_ids(dataset, source.head, roles)
            if len(dataset) < chunks.rows:
                return _split_long(chunks, dataset, scan, compared, settings), weighting
        dataset = ready_to_split(dataset, settings)
        check_target_varies(dataset.target.values, quoted(dataset.target.name))
        return split_table(dataset, settings), weighting

    return with_settled_columns(source, load)


def ready_to_split(whole: Dataset, settings: Settings) -> Dataset:
    profiles = profile_columns(whole.features)
    return usable_rows(without_idle_columns(whole, profiles, settings), settings, "row")


def load_test(
    source: Source,
    build: Callable[[Table, Any], Dataset],
    target: Any,
    weights: WeightSource | None,
    settings: Settings,
    workers: Workers,
    trained: Dataset,
) -> SplitData:
    """A table of test rows only. `build` types its first rows as the model needs them."""

    def load(source: Source) -> SplitData:
        dataset, chunks = _open(source, build, target, workers)
        known = dict(trained.gap_codes)
        known[dataset.target.name] = known.get(trained.target.name, ())
        blank = partial(with_gaps, codes={name: codes for name, codes in known.items() if codes})
        dataset, chunks = blank(dataset), chunks and chunks.then(blank)
        dataset = dataset if chunks else read_gap_codes(dataset, settings)
        if weights:
            dataset, chunks = weights.apply(dataset), chunks and chunks.then(weights.apply)
        if chunks:
            chunks, dataset, scan = _first_pass(source, chunks, dataset, [], settings)
            if len(dataset) < chunks.rows:
                chunks, dataset, _ = _usable(chunks, dataset, scan.profiles, settings, "test row")
                return for_testing(dataset, chunks)
        return for_testing(usable_rows(dataset, settings, "test row"))

    return with_settled_columns(source, load)


def _open(
    source: Source, build: Callable[[Table, Any], Dataset], target: Any, workers: Workers
) -> tuple[Dataset, Chunks | None]:
    """The first rows, and the chunks unless those rows are all there is."""
    if not source.pieces:
        return build(source.head, target), None
    values = None if isinstance(target, str) else read_column(target, source.head.options)
    own = target if values is None else replace(values, values=values.values[: len(source.head)])
    head = build(source.head, own)
    schema = Schema.of(head, has_target=values is None)
    chunks = open_chunks(source, schema.read, list(map(source.head.find, schema.names)), workers)
    head = replace(head, notes=(*head.notes, *chunks.notes))
    return head, chunks if values is None else chunks.with_target(values)


def _first_pass(
    source: Source, chunks: Chunks, head: Dataset, compared: Sequence[str], settings: Settings
) -> tuple[Chunks, Dataset, _Scan]:
    """Samples the rows. Where that shows gap codes, they are blanked and the pass is made again."""
    rows, size = chunks.rows, sample_rows(len(source.head.names))

    def of_chunk(chunk: Dataset) -> _Scan:
        first = int(chunk.row_numbers[0])
        picked = evenly_spread(rows, size, first, first + len(chunk)) - first
        profiles = profile_columns([*chunk.features, chunk.target, *filter(None, [chunk.order])])
        return _Scan([chunk.take(picked)], profiles, Repeats.of(contents(chunk, compared)))

    def scanned(chunks: Chunks, *notes: Note) -> tuple[Chunks, Dataset, _Scan]:
        scan = chunks.reduce(of_chunk, _Scan.merge, "Sampling")
        return chunks, replace(join_datasets(scan.samples), notes=(*head.notes, *notes)), scan

    def count(codes: GapCodes) -> Counter[float]:
        return chunks.reduce(partial(count_codes, codes=codes), operator.add, "Counting")

    _, sample, scan = scanned(chunks)
    ends = [(profile.low, profile.high) for profile in scan.profiles]
    if settings.outliers == "auto" and (codes := find_gap_codes(sample, ends, count)):
        return scanned(chunks.then(partial(with_gaps, codes=codes)), *gap_code_notes(codes))
    return chunks, sample, scan


def _split_long(
    chunks: Chunks, sample: Dataset, scan: _Scan, compared: Sequence[str], settings: Settings
) -> SplitData:
    count = len(scan.samples[0].features)
    sample = without_idle_columns(sample, scan.profiles[:count], settings)
    used = {column.name for column in sample.features}
    profiles = [profile for profile in scan.profiles[:count] if profile.name in used]

    def narrowed(chunk: Dataset) -> Dataset:
        kept = (column for column in chunk.features if column.name in used)
        return replace(chunk, features=tuple(kept), clocks=(), identifiers=())

    everything = [*profiles, *scan.profiles[count:]]
    chunks, sample, rows = _usable(chunks.then(narrowed), sample, everything, settings, "row")
    check_target_varies(sample.target.values, quoted(sample.target.name))
    return split_table(sample, settings, LongTable(chunks, rows, compared, scan.repeats))


def _usable(
    chunks: Chunks, sample: Dataset, profiles: Sequence[Profile], settings: Settings, noun: str
) -> tuple[Chunks, Dataset, int]:
    """Without the rows that cannot be used, and how many are left."""
    count = len(sample.features)
    usable = Usable.of(sample, [bool(profile.gaps) for profile in profiles[:count]], settings)
    if not (usable.needs_counting or any(profile.gaps for profile in profiles[count:])):
        return chunks, sample, chunks.rows
    left_out: Counter[str] = chunks.reduce(
        lambda chunk: usable.sift(chunk)[1], operator.add, "Counting"
    )
    notes = usable.notes(left_out, chunks.rows, noun)
    sample = replace(usable.sift(sample)[0], notes=(*sample.notes, *notes))
    return chunks.then(lambda chunk: usable.sift(chunk)[0]), sample, chunks.rows - left_out.total()
