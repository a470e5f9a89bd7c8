"""The set-up that a job ran on: its machine, storage, network, code and libraries."""
