"""Takes batches to the trainer's device, and finishes there what a placement has left."""
