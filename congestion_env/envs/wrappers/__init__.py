"""The metrics as environment wrappers, and the log that they write."""
