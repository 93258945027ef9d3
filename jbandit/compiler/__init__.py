"""All that evaluates a traced round in another form: over lanes of runs, or as single numbers for the kernel."""
