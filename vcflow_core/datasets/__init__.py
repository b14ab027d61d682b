"""The run table, and the data sets that fill it."""
