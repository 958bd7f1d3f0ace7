"""The first phase: a file's bytes become one tree of YAML nodes, each with its span."""
