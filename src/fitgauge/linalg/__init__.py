"""Least squares as passes over batches of rows. It sees only arrays."""
