"""Results as words, plain tables and LaTeX."""
