"""Shared plumbing: files, text, the network, the shell's grammar."""
