"""The steps of a run as plain functions, which Beam or a loop can drive."""
