"""What a flexible model is made of, in words."""

import numpy as np

from fitgauge.data.encoding import Encoding
from fitgauge.errors import counted, listed
from fitgauge.families.flexible.rounds import Plan

_SCALES = {"sqrt": "square root", "log": "logarithm"}


def describe(plan: Plan, degree: int, encoding: Encoding) -> str:
    basis, inputs = plan.basis.up_to(degree), encoding.inputs
    highest = basis.highest_powers
    used = {inputs[i].column for i in np.flatnonzero(highest)}
    columns = f"{len(used):,} of the {len(encoding.kinds):,} columns"
    traits = [f"It has {counted(len(basis.powers), 'term')}"]
    traits[0] += f" in {columns}" if len(used) < len(encoding.kinds) else ""
    traits[0] += ", shrunk the more the higher their degree"
    if highest.max() > 2 and len(used) > 1:
        curved = [
            inputs[i].column for i in np.argsort(-highest, kind="stable")[:2] if highest[i] > 2
        ]
        traits.append(f"The highest powers go to {listed(curved)}")
    present = basis.powers > 0
    orders = present.sum(axis=1)
    if orders.max() > 1:
        joint = basis.inputs[present & (orders > 1)[:, None]]
        categories = any(inputs[i].kind == "level" for i in np.unique(joint))
        traits.append(f"Up to {orders.max()} columns interact{', categories too' * categories}")
    if logged := [inputs[i].column for i in basis.axes.logged if highest[i]]:
        verb = "enter as logarithms" if logged[1:] else "enters as a logarithm"
        traits.append(f"Being skewed, {listed(logged, 3)} {verb}")
    if basis.target.kind in _SCALES:
        traits.append(f"The target is fitted as its {_SCALES[basis.target.kind]}")
    guard = "Inputs and predictions are held to the training range, so it does not extrapolate"
    if free := [inputs[i].column for i in np.flatnonzero(plan.unguarded) if highest[i]]:
        guard = f"It goes on in a straight line in {listed(free, 3)}, and holds any other column"
        guard += " to its training range"
    return f"{'. '.join(traits)}. {guard}."
