"""Threads, Dask, temporary files, outputs and progress."""
