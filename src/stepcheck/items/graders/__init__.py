"""Who proposes and who grades: the rules, or the models that the user has named."""
