"""Write braking.csv: stopping distances that are quadratic in speed, plus noise."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)
speed = rng.uniform(10, 130, size=150).round()
distance = 0.25 * speed + 0.007 * speed**2 + rng.normal(scale=3, size=150) + 4
lines = ["# Simulated by simulate.py, not measured.", "speed_kmh,distance_m"]
lines += [f"{s:.0f},{d:.1f}" for s, d in zip(speed, distance, strict=True)]
Path(__file__).with_name("braking.csv").write_text("\n".join(lines) + "\n")
