"""A fitted model: its predictions, coefficients and equation."""
