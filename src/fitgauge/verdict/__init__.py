"""The verdict and the warnings, as functions of results that already exist."""
