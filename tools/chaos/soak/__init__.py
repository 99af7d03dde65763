"""The long run that looks for leaks."""
