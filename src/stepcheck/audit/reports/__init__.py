"""Views of an audit's result."""
