"""The General Modeling Network Specification, and the conventions of the tools that write it."""
