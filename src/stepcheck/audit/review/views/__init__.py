"""A review in each format, built from the parts of the audit's reports."""
