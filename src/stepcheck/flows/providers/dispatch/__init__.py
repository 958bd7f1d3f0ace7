"""Takes a request from the runner to its provider, and the outcome back."""
