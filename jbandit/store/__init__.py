"""A study's folder: what it holds, and which of that a study may use."""
