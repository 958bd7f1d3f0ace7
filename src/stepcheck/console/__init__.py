"""The web console: pages for runs, items and audits."""
