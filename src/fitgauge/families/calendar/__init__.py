"""A trend that starts from the present level, and the cycles of the day, the week and the year."""
