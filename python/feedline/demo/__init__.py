"""The job that `feedline demo` studies, and its data."""
