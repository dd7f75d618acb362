"""A too-simple and a too-complex polynomial, to draw beside a model of one feature."""

from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import for_training
from fitgauge.data.usable import usable_rows
from fitgauge.families.registry import choose_model
from fitgauge.model.building import fit_model
from fitgauge.model.model import Model
from fitgauge.report.sample import RowSample
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column
from fitgauge.validation.training import TrainingSet

_WAVY_DEGREE = 15
_MOST_DEGREE = 40


@numerics
def contrasts(sample: RowSample, right: Model) -> tuple[Model | None, ...]:
    """Plain fits to the report's sample of training rows, on either side of the right model."""
    if len(sample.features) != 1 or sample.features[0].kind == "category":
        return ()
    right_degree = min(round(right.predictor.parameters) - 1, _MOST_DEGREE)
    dataset = Dataset(
        features=sample.features, target=Column(right.target, "number", sample.actual)
    )
    dataset = usable_rows(dataset, Settings(plain=True), "row")
    distinct = len(set(dataset.features[0].values.tolist()))
    simple = min(right_degree - 1, 1)
    wavy = min(max(2 * right_degree, _WAVY_DEGREE), _MOST_DEGREE, distinct - 1)

    def fitted(degree: int) -> Model:
        training = TrainingSet(for_training(dataset), Settings(degree=degree))
        model: Model = fit_model(choose_model(training).own, training)
        return model

    return fitted(simple) if simple >= 0 else None, fitted(wavy) if wavy > right_degree else None
