"""The neutral record: what any agent client logged, in one vocabulary. Pure."""
