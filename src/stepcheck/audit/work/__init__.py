"""What the record shows was done: changes to files, and the runs that checked them. Pure."""
