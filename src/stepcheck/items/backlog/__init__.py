"""Works through all the items that are ready, in one run, onto one branch."""
