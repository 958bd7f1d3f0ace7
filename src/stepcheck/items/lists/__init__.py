"""Task lists in Markdown: reading them, keeping items in step with them, and ticking boxes."""
