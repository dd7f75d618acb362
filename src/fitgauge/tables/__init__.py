"""Files and data frames, read into named, typed columns."""
