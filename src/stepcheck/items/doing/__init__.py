"""Hands an item to an agent, as a flow in which only the item's check decides."""
