"""From a search to a report: test the model once, judge it, and try the remedy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitgauge.api.cautions import find_warnings
from fitgauge.api.contrasts import contrasts
from fitgauge.api.equations import with_equation_details
from fitgauge.api.forecasts import ForecastTest
from fitgauge.api.outliers import Fitted, WildRows
from fitgauge.api.repeats import settled
from fitgauge.api.rivals import Rivals
from fitgauge.api.testing import is_nested, nested_test
from fitgauge.arrays import Floats, Integers, evenly_spread
from fitgauge.data.leaving_out import unsplit_without
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.splitter import split_note
from fitgauge.errors import FitgaugeError
from fitgauge.metrics import Scores
from fitgauge.model.building import calibrated, fit_model, predictor_of, refitted, weighted_by
from fitgauge.model.importance import importance_later
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.report.report import Report
from fitgauge.report.results import Remedy
from fitgauge.report.sample import pick_rows, sample_of
from fitgauge.validation.candidate import Candidate, Family, SearchResult
from fitgauge.validation.scoring import Tested, score
from fitgauge.validation.training import TrainingSet
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.forecasts import about_horizon, about_last_season, held_to_last_season
from fitgauge.verdict.remarks import (
    about_loss,
    about_r2,
    about_reference,
    about_relatives,
    about_test_rows,
)
from fitgauge.verdict.rules import judge, winner
from fitgauge.verdict.warnings.outliers import cost_of_keeping

# On more training rows than this, the mean absolute error of our own models is an estimate.
_MAE_ROWS = 20_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """What `fit` and `diagnose` have in hand once the model's own family has been searched."""

    training: TrainingSet
    search: SearchResult
    # `search.own`, fitted to the training rows, and its scores on those.
    tested: Any
    train: Scores
    # Test rows that came as a table of their own.
    separate: SplitData | None
    wild: WildRows
    # The other families, to hold it against.
    references: Sequence[Family]
    # Whether fitgauge chose the model, and whether what it hands back is to see every row.
    chosen: bool = False
    refit: bool = False
    # Whether there is time to settle a close call on further folds.
    may_repeat: bool = True

    def report(self) -> Report:
        training, search, own = self.training, self.search, self.search.own
        test = self._test(self.tested, None if self.chosen else own)
        tame, judged = self._tame(test, self.tested)
        evidence = self._evidence(judged.scores if judged else None)
        forecast = ForecastTest.of(training, own, judged)
        last_season = forecast.last_season if forecast else {}
        evidence = held_to_last_season(evidence, last_season)
        better = winner(evidence)
        relative = better.rival if better and better is evidence.relative else None
        remedy, improved = None, self.tested
        if relative:
            relative = search.tuned() if search.tuned else relative
            remedy, improved = self._remedy(relative, is_relative=True)
        elif better and evidence.reference and better.rival is evidence.reference.rival:
            remedy, improved = self._remedy(better.rival, is_relative=False)
        warnings, forward = find_warnings(training, own, improved, self.separate)
        rows = training.data.split.train
        picked = training.data.dataset.take(np.sort(rows[pick_rows(len(rows))]))
        train_sample = sample_of(picked, predictor_of(self.tested)(picked))
        nested = test is not None and not self.separate and is_nested(training)
        model = self._final(self.tested, own, training)
        report = write_report(
            evidence,
            notes=(
                *warnings,
                *search.notes,
                *about_last_season(evidence, last_season),
                *self._notes(judged, model),
            ),
            remedy=remedy,
            target=training.data.dataset.target.name,
            forward=forward,
            last_season=last_season or None,
            forecast_sample=forecast and forecast.sample(self.tested),
            nested=nested,
            test_without_outliers=tame and tame.scores,
            model=model,
            tested=self.tested,
            chosen=self.chosen,
            curve=search.curve(relative),
            train_sample=train_sample,
            test_sample=test and sample_of(test.rows, test.rows.target.values + test.errors),
            fit_contrasts=partial(contrasts, train_sample, improved) if self.refit else tuple,
            weigh_columns=dict if self.refit else importance_later(model, picked),
        )
        predict = test.predictions if test and nested else predictor_of(self.tested)
        report = replace(report, test=test.scores if test else None)
        if self.refit:
            fitted_to = self.wild.final_data or training.data
            report = with_equation_details(report, search, training, fitted_to)
        errors = partial(self._unseen_errors, None if nested or self.separate else test)
        return self.wild.reported(
            report, Fitted(predict, errors, partial(self._cost_of_slips, model))
        )

    def _test(self, model: Any, candidate: Candidate | None) -> Tested | None:
        if self.separate is None and is_nested(self.training):
            training = self._rows_for(candidate)
            if len(self.wild.untrained):  # Each row is tested, the wild ones too.
                training = training.with_inputs_kept(data=self.wild.search.data)
                training = weighted_by(model, training)
            return nested_test(training, candidate, self.wild.leaves_out)
        return score(predictor_of(model), self.separate or self.training.data)

    def _tame(self, test: Tested | None, model: Any) -> tuple[Tested | None, Tested | None]:
        """The test without its wild rows if it has any, and the test that the verdict rests on."""
        data = self.separate or self.training.data
        tame = test and self.wild.tame_test(test, data, predictor_of(model))
        return tame, tame if tame and self.wild.can_be_overlooked else test

    def _unseen_errors(self, test: Tested | None) -> tuple[Integers, Floats]:
        own, dataset = self.search.own, self.training.data.dataset
        rows, predicted = own.held_out if own.validation else (np.arange(0), np.empty(0))
        places, errors = dataset.table_rows[rows], predicted - dataset.target.values[rows]
        if test is None:
            return places, errors
        return np.append(places, test.rows.table_rows), np.append(errors, test.errors)

    def _cost_of_slips(self, model: Any) -> str | None:
        slips = self.wild.search.in_table.slips
        if not (self.refit and len(slips)):
            return None
        others = self.training.widened(unsplit_without(self.wild.search.data, slips))
        try:
            return cost_of_keeping(len(slips), model, fit_model(self.search.own, others))
        except FitgaugeError:  # The other rows cannot support such a model.
            return None

    def _evidence(self, test: Scores | None) -> Evidence:
        search, own = self.search, self.search.own
        evidence = Evidence(
            name=own.name[0].upper() + own.name[1:] if self.refit else "The model",
            train=self._train_with_mae(),
            validation=self._with_mae(own),
            test=test,
            relative=self._rivals.compare(search.relative) if search.relative else None,
            compared_with=search.compared_with,
            obstacle=search.obstacle,
            untried=search.untried,
            is_outscored=search.is_outscored,
            learning_curve=search.learning_curve(),
            rounding_mse=self.training.rounding_mse,
            nonparametric=own.nonparametric,
            linear=own.linear,
            loss=own.loss,
            lags=own.nonparametric and self._rivals.misses_later_levels(),
        )
        evidence = settled(evidence, own, self.training) if self.may_repeat else evidence
        return self._rivals.added_to(evidence)

    @cached_property
    def _rivals(self) -> Rivals:
        return Rivals(self.training, self.search, self.references, self.train.rows, self.chosen)

    def _rows_for(self, candidate: Candidate | None) -> TrainingSet:
        is_own_family = candidate in (None, self.search.own, self.search.relative)
        is_own_family |= candidate is not None and candidate.code is not None
        return self.training if is_own_family else self._rivals.unlimited

    def _remedy(self, rival: Candidate, is_relative: bool) -> tuple[Remedy, Any]:
        """Also gives the remedy's model as it was tested."""
        training = self._rows_for(rival)
        tested = calibrated(fit_model(rival, training), rival, training)
        _, test = self._tame(self._test(tested, rival), tested)
        elsewhere = f"Use {rival.full_name} (report.remedy.model in Python)."
        remedy = Remedy(
            description=rival.advice if is_relative else elsewhere,
            code=rival.code,
            parameter=rival.parameter if is_relative else None,
            value=rival.value if is_relative else None,
            model=self._final(tested, rival, training),
            validation=self._with_mae(rival),
            test=test.scores if test else None,
        )
        return remedy, tested

    def _train_with_mae(self) -> Scores:
        if not math.isnan(self.train.mae):
            return self.train
        dataset, rows = self.training.data.dataset, self.training.data.split.train
        sample = dataset.take(rows[evenly_spread(len(rows), _MAE_ROWS)])
        errors = predictor_of(self.tested)(sample) - sample.target.values
        return self.train.with_mae_of(errors, sample.weight_values)

    def _with_mae(self, candidate: Candidate) -> Scores | None:
        """Our own families score from sums of squares, which do not give it."""
        if candidate.validation is None or not math.isnan(candidate.validation.mae):
            return candidate.validation
        dataset, (rows, predicted) = self.training.data.dataset, candidate.held_out
        errors = predicted - dataset.target.values[rows]
        return candidate.validation.with_mae_of(errors, dataset.weights_of(rows))

    def _final(self, tested: Any, candidate: Candidate, training: TrainingSet) -> Any:
        if not self.refit:
            return tested
        return refitted(tested, candidate, training, self.wild.final_data)

    def _notes(self, test: Tested | None, final: Any) -> Iterator[Note]:
        training, data = self.training, self.training.data
        yield split_note(self.wild.search.data if self.refit else data, training.settings)
        if final is not self.tested:
            size = (
                ""
                if final.description == self.tested.description
                else f", as a {final.description}"
            )
            message = (
                f"After the test, the model was fitted again to all {final.predictor.rows:,} rows"
            )
            yield Note("refit", f"{message}{size}.")
        yield from about_horizon(final)
        yield from (*data.split.notes, *data.dataset.notes)
        yield from self.separate.dataset.notes if self.separate else ()
        if training.weighting:
            yield Note("weights", f"Rows count by {training.weighting}, in the fit and the scores.")
        if isinstance(model := self.tested, Model):
            yield from (*training.notes, *model.predictor.notes(model.encoding.inputs))
            yield from about_test_rows(model, self.train, test) if test else ()


def write_report(
    evidence: Evidence, notes: Sequence[Note], remedy: Remedy | None = None, **results: Any
) -> Report:
    """The one way from evidence to a report. `results` are those that the evidence lacks."""
    scores = (evidence.train, evidence.validation, evidence.test)
    remarks = (
        *about_loss(evidence),
        *about_reference(evidence),
        *about_relatives(evidence),
        *about_r2(*scores),
    )
    return Report(
        verdict=judge(evidence),
        train=evidence.train,
        validation=evidence.validation,
        test=evidence.test,
        learning_curve=evidence.learning_curve,
        remedy=remedy and remedy.compared(evidence),
        notes=(*notes, *remarks),
        **results,
    )
