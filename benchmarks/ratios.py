"""Every public call and every command, timed beside what a user would otherwise run.

Run `python benchmarks/ratios.py`, or name some of its parts. It stops if the two sides of a row
give different answers.
"""

import sys
import tempfile
import warnings
from pathlib import Path

from calls import commands, families, judging, models, polynomials
from timing import describe_machine

PARTS = (
    polynomials.scores,
    polynomials.splits,
    polynomials.given_degree,
    polynomials.chosen_degree,
    polynomials.weighted,
    families.beside_catboost,
    families.curves,
    families.calendars,
    models.models,
    models.explanations,
    judging.others_models,
    judging.comparisons,
    commands.reading,
    commands.commands,
    commands.default_command,
    commands.auto,
)

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    describe_machine("scikit-learn", "pandas", "pyarrow", "catboost", "shap")
    print("| call | input | ms | peer | times as fast |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        for part in PARTS:
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(Path(temporary))
