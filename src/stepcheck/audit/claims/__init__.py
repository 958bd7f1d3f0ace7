"""What an agent claimed, and whether the runs in its record bear that out. Pure."""
