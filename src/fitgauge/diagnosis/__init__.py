"""Verdicts and warnings, as functions of results that already exist."""
