"""What a fitted model of any family offers, and the notations in which it writes itself."""
