"""The model in other languages: one expression tree, written out in each."""
