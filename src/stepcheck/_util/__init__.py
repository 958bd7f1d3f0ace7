"""What has no subject of its own: files, text, limits, folders, the shell's grammar."""
