"""Generates a narrated slide lecture with questions."""
