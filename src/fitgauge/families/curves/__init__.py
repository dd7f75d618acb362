"""Short equations: the usual named curves, and the user's own formula."""
