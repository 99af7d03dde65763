"""Runs a real replica group under faults and checks what its clients saw."""
