"""A too-simple and a too-complex polynomial, to draw beside a model of one feature."""

from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import all_for_training
from fitgauge.data.usable import usable_rows
from fitgauge.model.model import Model
from fitgauge.report.sample import RowSample
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column
from fitgauge.validation.training import Training

_WAVY_DEGREE = 15
_MOST_DEGREE = 40


@numerics
def contrasts(sample: RowSample, target: str, right_degree: int) -> tuple[Model | None, ...]:
    """Plain fits to the report's sample of training rows, on either side of the right degree."""
    if len(sample.features) != 1 or sample.features[0].kind == "category":
        return ()
    dataset = Dataset(features=sample.features, target=Column(target, "number", sample.actual))
    dataset = usable_rows(dataset, Settings(plain=True), "row")
    distinct = len(set(dataset.features[0].values.tolist()))
    simple = min(right_degree - 1, 1)
    wavy = min(max(2 * right_degree, _WAVY_DEGREE), _MOST_DEGREE, distinct - 1)

    def fitted(degree: int) -> Model:
        settings = Settings(degree=degree)
        return Training(SplitData(dataset, all_for_training(len(dataset))), settings).model(degree)

    return fitted(simple) if simple >= 0 else None, fitted(wavy) if wavy > right_degree else None
