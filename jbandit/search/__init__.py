"""Searches over a learner's or an environment's parameters."""
