"""A compiled flow: its types, its hashes and its JSON.

The format originates in Pointlock (Apache-2.0).

A field that is `UNSET` is left out of the JSON. Nothing is ever written as null to mean absent.
"""
