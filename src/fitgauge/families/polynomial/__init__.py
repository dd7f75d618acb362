"""Plain polynomials: textbook least squares of every degree."""
