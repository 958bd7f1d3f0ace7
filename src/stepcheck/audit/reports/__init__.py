"""Shows findings as text, JSON, HTML and other formats."""
