"""How right and how fast answers are."""
