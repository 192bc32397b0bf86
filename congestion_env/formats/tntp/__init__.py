"""The TNTP format of the Transportation Networks for Research collection."""
