"""Candidates, their comparison on held-out rows, and the choice among them."""
