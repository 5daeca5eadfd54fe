"""One module for each node type, and the table that lists them.

These modules import what is heavy only inside their methods, since --help loads them all.
"""
