"""The commands that print what stepcheck knows."""
