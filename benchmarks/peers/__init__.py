"""The same task, written plainly once for each library. `peer_table.py` runs them."""
