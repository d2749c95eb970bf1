"""Get a lane's requests answered: live, in vendors' batches, or locally."""
