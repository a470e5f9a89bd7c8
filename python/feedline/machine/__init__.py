"""What the kernel says of this process and its limits."""
