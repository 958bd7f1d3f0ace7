"""Drives the real agent clients with a scripted model, offline.

`script` says what the model does, in no client's terms. Each client's module turns that into its
tool calls and its wire protocol, and starts it. `model` serves it, and `sandbox` keeps it all
away from this machine's network and files.
"""
