"""`fit`: a table in, the right model and a verdict out."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from fitgauge.api.assessment import Assessment
from fitgauge.api.outliers import WildRows
from fitgauge.arrays import check_labels
from fitgauge.data.dataset import Dataset, Roles, read_target
from fitgauge.data.loading import load_test, load_training
from fitgauge.data.locating import Locator, locator
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.data.weights import WeightSource
from fitgauge.errors import FitgaugeError
from fitgauge.families.registry import family_names, named_features, other_families
from fitgauge.model.building import train, train_scores, weigher
from fitgauge.model.model import Model
from fitgauge.report.command import reproduction
from fitgauge.report.report import Report
from fitgauge.runtime.outputs import local_paths
from fitgauge.runtime.threads import numerics
from fitgauge.runtime.workers import Threads, Workers
from fitgauge.tables.options import ReadOptions, as_names
from fitgauge.tables.reader import open_source
from fitgauge.tables.source import Source
from fitgauge.tables.table import Table
from fitgauge.validation.training import TrainingSet


@numerics
def fit(
    data: Any,
    target: Any,
    *,
    features: str | Iterable[str] | None = None,
    drop: str | Iterable[str] | None = None,
    categorical: str | Iterable[str] | None = None,
    weights: Any = None,
    family: str | Iterable[str] | None = None,
    formula: str | None = None,
    start: Mapping[str, float] | None = None,
    degree: int | None = None,
    max_degree: int | None = None,
    max_terms: int | None = None,
    plain: bool = False,
    intercept: bool = True,
    outliers: str = "auto",
    test_size: float | None = None,
    test: Any = None,
    folds: int | None = None,
    shuffle: bool = True,
    random_state: Any = 0,
    group: str | None = None,
    order_by: str | None = None,
    client: Any = None,
    missing: str | float | Iterable[str | float] | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    names: str | Iterable[str] | None = None,
    clock: str | None = None,
    first_year: int | None = None,
) -> Report:
    """Split the rows, choose a model on the training rows, test it, and refit it to every row.

    `data` is a path, a data frame or an array, and `target` a column's name or one number per
    row. With `degree` or `formula`, that model is judged instead, and `report.remedy` holds a
    better one if there is any. `test` is a separate table, or `(X_test, y_test)`, to test on.
    docs/options.md describes every option.
    """
    command = reproduction(fit, locals())
    reading = ReadOptions.among(locals())
    settings = Settings(
        degree=degree,
        max_degree=max_degree,
        max_terms=max_terms,
        plain=plain,
        families=family_names(family),
        formula=formula,
        start=start,
        intercept=intercept,
        outliers=outliers,
        test_size=test_size if test is None else 0,
        folds=folds,
        shuffle=shuffle,
        random_state=random_state,
        reading=reading,
        sources=local_paths(data, test),
    )
    references = other_families(settings)
    roles = Roles(
        target=str(target) if isinstance(target, Integral) else target,
        features=None if features is None else as_names(features),
        drop=as_names(drop),
        categorical=as_names(categorical),
        group=_column_name(group, "group"),
        order_by=_column_name(order_by, "order_by"),
    )
    check_labels(data, target, weights)
    named = isinstance(roles.target, str)
    wanted = [roles.target] if named else roles.features or ()
    with ExitStack() as cleanup:
        workers = _workers(client, cleanup)
        opener = partial(open_source, cleanup=cleanup, in_pieces=client is not None)
        source = opener(data, reading, wanted)
        if used := named_features(settings, source.head.names, roles.target):
            roles = replace(roles, features=used, drop=())
        rows, weighting = load_training(source, roles, weights, settings, workers)
        wild = WildRows.of_fit(rows, settings, locate=_locator(source, rows))
        tame = TrainingSet(wild.training_data(settings), settings, weighting)
        training, search, tested = train(tame)
        separate = None
        if test is not None:
            separate, locate = _test_data(test, training, tested, named, opener, workers)
            wild = replace(wild, separate=separate, locate_test=locate)
        assessment = Assessment(
            training=training,
            search=search,
            tested=tested,
            train=train_scores(tested, training),
            separate=separate,
            wild=wild,
            references=references,
            chosen=not settings.is_given,
            refit=True,
        )
        return replace(assessment.report(), command=command, sources=settings.sources)


def _workers(client: Any, cleanup: ExitStack) -> Workers:
    if client is None:
        return Threads(cleanup)
    from fitgauge.runtime.cluster import connect

    return connect(client, cleanup)


def _locator(source: Source, rows: SplitData) -> Locator:
    return locator(source, rows.chunks.sizes if rows.chunks else ())


def _column_name(value: Any, name: str) -> str | None:
    if value is not None and not isinstance(value, str | Integral):
        raise FitgaugeError(
            f"{name} must be a column's name, not {type(value).__name__}. "
            "Add the values to the table as a column."
        )
    return None if value is None else str(value)


def _test_data(
    test: Any,
    training: TrainingSet,
    model: Model,
    named: bool,
    opener: Callable[..., Source],
    workers: Workers,
) -> tuple[SplitData, Locator]:
    is_pair = isinstance(test, tuple if named else tuple | list) and len(test) == 2
    if not (is_pair or named):
        raise FitgaugeError("The target was given as values, so pass test=(X_test, y_test).")
    data, target = test if is_pair else (test, model.target)
    trained, weighting = training.data.dataset, training.weighting

    def build(table: Table, target: Any) -> Dataset:
        has_group = trained.group and table.matching(trained.group.name)
        columns = model.columns_from(table)
        has_weights = weighting and weighting.own_column and table.matching(weighting.own_column)
        return Dataset(
            features=tuple(
                replace(c, name=n) for c, n in zip(columns, model.features, strict=True)
            ),
            target=read_target(table, target, trained.target.style),
            group=table.column(has_group[0], "category") if has_group else None,
            weights=table.column(has_weights[0], "number") if has_weights else None,
            notes=tuple(replace(n, message=f"In the test table: {n.message}") for n in table.notes),
        )

    try:
        check_labels(data, target)
        wanted = model.features if is_pair else [model.target]
        source = opener(data, replace(training.settings.reading, sheet=None), wanted)
        rule = WeightSource(weighting) if weighting else None
        rows = load_test(source, build, target, rule, training.settings, workers, trained)
        if weighting and weighting.follows_predictions:
            rows = rows.then(weigher(model))
        return rows, _locator(source, rows)
    except FitgaugeError as error:
        raise FitgaugeError(f"In the test table: {error}") from None
