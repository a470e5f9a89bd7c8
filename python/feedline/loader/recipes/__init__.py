"""Compiles a user's transform into a recipe that the loader's threads run without the GIL."""
