"""The audit: one fold from a record's events to findings, and the files that feed it."""
