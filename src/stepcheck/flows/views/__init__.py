"""Shows runs as text. Pure."""
