"""Intervals, rates, ranks and the tables that hold them."""
