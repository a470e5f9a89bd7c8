"""Data sets as numbered samples, read where they lie."""
