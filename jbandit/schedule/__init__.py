"""A study's work, cut into pieces and played on threads, accelerators or an executor."""
