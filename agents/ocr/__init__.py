"""Reads the text on screen."""
