"""The kinds of model. Code outside a family does not ask which one it has."""
