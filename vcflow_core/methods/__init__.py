"""The seam: a method is fitted on a fold, and writes a predictions store."""
