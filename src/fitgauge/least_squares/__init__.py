"""Polynomial least squares as passes over chunks of rows. It sees only arrays."""
