"""The study of `feedline compare`: sharding, storage, transfer and placement on a user's data."""
