"""Rows and byte strings as Arrow columns."""
