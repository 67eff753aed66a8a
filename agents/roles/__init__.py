"""The five agents, a file for each, and their prompts."""
