"""Hands an item to an agent, in a flow that its check decides."""
