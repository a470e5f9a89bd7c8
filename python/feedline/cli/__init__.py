"""The `feedline` command. Each subcommand is one module with `describe` and `run`."""
