"""What arbitrary harnesses have in common: tools' names, the wording of results, and lists."""
