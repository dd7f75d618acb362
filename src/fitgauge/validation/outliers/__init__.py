"""Finding the few rows that no plausible noise explains."""
