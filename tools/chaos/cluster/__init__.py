"""Scenarios on a cluster, which grows from two groups to three and shrinks back."""
