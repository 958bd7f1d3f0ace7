"""The commands that install and check the hooks."""
