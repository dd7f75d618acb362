"""Tables of someone else's predictions."""
