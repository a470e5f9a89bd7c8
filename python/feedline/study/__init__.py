"""Runs a job, and turns its raw records into metrics, findings and experiments."""
