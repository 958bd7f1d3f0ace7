"""What flows act through: each provider's contract, and what performs its actions and probes."""
