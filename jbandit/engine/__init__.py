"""A round, the loop that plays it, the checks on its code, and the accounting of its regret."""
