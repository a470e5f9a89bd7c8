"""What runs inside the user's job: timing, seeding and stopping."""
