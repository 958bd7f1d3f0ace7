"""What shell commands ran, and what their output showed. Pure."""
