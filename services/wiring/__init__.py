"""Builds the library, the agents and the rest of a running service from the settings."""
