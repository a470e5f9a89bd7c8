"""Projects what a job needs at scale from its measured cost per sample."""
