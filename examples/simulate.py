"""Write the example tables. All are simulated, not measured."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)


def write(name, **columns):
    lines = ["# Simulated by simulate.py, not measured.", ",".join(columns)]
    lines += [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    Path(__file__).with_name(name).write_text("\n".join(lines) + "\n")


def flats(rows):
    """Rent is a product of effects, and falls with distance at a rate that depends on the ward."""
    area, km = rng.lognormal(4, 0.45, rows).round().astype(int), rng.uniform(0.5, 15, rows).round(1)
    ward = rng.choice(["north", "river", "old town"], rows)
    fall = np.select([ward == "north", ward == "river"], [0.1, 0.3], 0.5)
    rent = 70 * area**0.8 * (1 + km) ** -fall * rng.lognormal(0, 0.06, rows)
    return {"area": area, "km_to_centre": km, "ward": ward}, rent.round().astype(int)


# Stopping distances are quadratic in speed.
speed = rng.uniform(10, 130, size=150).round().astype(int)
distance = 0.25 * speed + 0.007 * speed**2 + rng.normal(scale=3, size=150) + 4
write("braking.csv", speed_kmh=speed, distance_m=distance.round(1))

features, rent = flats(400)
write("flats.csv", **features, rent=rent)
write("new_flats.csv", **flats(5)[0])

# A straight line's predictions for the braking table.
trained = np.arange(150) < 120
line = np.polynomial.Polynomial.fit(speed[trained], distance[trained], 1)
split = np.where(trained, "train", "test")
columns = {"actual": distance.round(1), "predicted": line(speed).round(1), "split": split}
write("predictions.csv", speed_kmh=speed, **columns)

# An enzyme's rate levels off as the concentration rises. There are two replicates.
conc = np.repeat([0.5, 1, 2, 4, 8, 16, 32, 64], 2)
write("enzyme.csv", conc=conc, rate=(100 * conc / (4 + conc) + rng.normal(0, 1.5, 16)).round(1))
write("unknowns.csv", rate=[25, 60, 120])

# A growing shop is busiest at weekends. The history starts on a Monday.
day = np.arange(400)
date = np.datetime64("2024-01-01") + day
sales = 200 + 0.1 * day + 60 * (day % 7 > 4) + rng.normal(0, 8, 400)
write("sales.csv", date=date, sales=sales.round().astype(int))
write("next_days.csv", date=date[-1] + [1, 5, 180])
