"""The parts of ratios.py."""
