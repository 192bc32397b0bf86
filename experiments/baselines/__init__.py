"""The alternatives that the benchmark races: what a researcher would use without this library."""
