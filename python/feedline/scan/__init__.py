"""What a data set is made of, and which of its files are broken."""
