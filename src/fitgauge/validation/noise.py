"""Whether the noise grows with the signal, and the rule in y that would weight rows to match."""

import math

import numpy as np

from fitgauge.arrays import Floats, evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.weights import Weighting, with_weights
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate, Noise
from fitgauge.validation.training import TrainingSet

# The relative variance of the size of a normal error.
SIZE_VARIANCE = math.pi / 2 - 1
_ROWS, _REFITS = 1000, 3
_WIDE_RATIO = 1000
# The shares of the rows that may lie below a rule's floor.
_FLOORS = np.array([0, 0.1, 0.25, 0.5])


def noise_rule(
    predicted: Floats, errors: Floats, evidence: float = thresholds.GROWING_NOISE
) -> Weighting | None:
    """1/y or 1/y^2 above some floor, if that explains the errors' sizes far better than no rule.

    This is a likelihood ratio test on their absolute values, which a long tail makes stricter.
    """
    signal, sizes, rows = np.abs(predicted), np.abs(errors), len(errors)
    if rows < thresholds.HANDFUL_OF_ROWS or not (signal.any() and 0 < sizes.sum() < math.inf):
        return None
    floors = np.sort(signal[signal > 0])
    floors = floors[(_FLOORS * len(floors)).astype(np.intp)]
    ratios = np.maximum(signal / floors[:, None], 1)
    scales = np.vstack([ratios, np.sqrt(ratios)])
    relative = sizes / scales
    means = relative.mean(axis=1)
    found = 2 * (rows * np.log(sizes.mean() / means) - np.log(scales).sum(axis=1))
    # Plain 1/y^2 is the usual rule, and the safest for intervals. Each departure must pay.
    departures = np.append(_FLOORS > 0, 1 + (_FLOORS > 0))
    best = int(np.argmax(found - 3 * SIZE_VARIANCE * departures))
    dispersion = max(float(np.var(relative[best] / means[best])), SIZE_VARIANCE)
    if not found[best] / dispersion > max(evidence, thresholds.SLIGHT_GAIN * rows):
        return None
    is_root, floor = divmod(best, len(floors))
    return Weighting(power=is_root - 2.0, floor=float(floors[floor]))


def growing_noise(candidate: Candidate, training: TrainingSet) -> Noise | None:
    """An unweighted fit neglects its small targets, whose errors then hide how small their
    noise is. So the fit and the rule are improved in turn.
    """
    if not (training.has_few_features and candidate.validation):
        return None
    numbers, predicted = candidate.held_out.take(evenly_spread(len(candidate.held_out.rows), _ROWS))
    y = training.data.dataset.target.values[numbers]
    if np.mean((y - predicted) ** 2) <= 100 * training.rounding_mse:
        return None
    is_refitted = candidate.is_short or candidate.linear
    rule = noise_rule(predicted, y - predicted, thresholds.GROWING_NOISE / (1 + is_refitted))
    if rule is None:
        return None
    rows = training.data.dataset.take(numbers)
    x = training.encoding.encoder(rows.features)(slice(None))
    for _ in range(_REFITS):
        weights = rule.of_predictions(predicted)
        fitted = candidate.fit(training.on(with_weights(rows, weights)))
        if not is_refitted:
            break
        fitted.predict(x, predicted := np.empty(len(y)))
        slack = np.maximum(1 - fitted.leverages(x) * weights / weights.mean(), 0.01)
        last, rule = rule, noise_rule(predicted, (y - predicted) / np.sqrt(slack))
        if rule is None:
            return None
        if rule.power == last.power and 0.5 < rule.floor / last.floor < 2:
            break
    return Noise(rule, fitted.predict)


def multiplicative_noise(training: TrainingSet) -> Noise | None:
    """Where the target spans powers of ten, a few rows decide an unweighted fit, and its errors
    show nothing. A straight fit of the logarithms stands in for it.
    """
    lowest, highest = training.data.stats.train.target_ends
    if not 0 < _WIDE_RATIO * lowest < highest:
        return None
    lows = np.array([[item.low] for item in training.encoding.inputs])

    def design(x: Floats) -> Floats:
        logs = np.log(np.maximum(x, lows), out=x.copy(), where=lows > 0)
        return np.vstack([np.ones(x.shape[1]), logs])

    x, y, *_ = training.rows.sample(_ROWS)
    slopes = np.linalg.lstsq(design(x).T, np.log(y), rcond=None)[0]

    def predict(x: Floats, out: Floats) -> None:
        out[:] = np.exp(slopes @ design(x))

    predict(x, predicted := np.empty(len(y)))
    rule = noise_rule(predicted, y - predicted)
    return Noise(rule, predict) if rule else None


def weighted_for(training: TrainingSet, noise: Noise) -> TrainingSet:
    encoding = training.encoding

    def weigh(rows: Dataset) -> Dataset:
        noise.predict(encoding.encoder(rows.features)(slice(None)), found := np.empty(len(rows)))
        return with_weights(rows, noise.rule.of_predictions(found))

    return training.with_inputs_kept(data=training.data.then(weigh), weighting=noise.rule)
