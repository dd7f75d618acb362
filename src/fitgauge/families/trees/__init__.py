"""Boosted trees, alone or averaged with the best shorter model."""
