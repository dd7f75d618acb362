"""From a table's columns to a model's inputs: roles, encoding, splits and batches."""
