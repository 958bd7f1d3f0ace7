"""The audit's fold, asked while the agent is still at work. Pure."""
