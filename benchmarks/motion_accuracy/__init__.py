"""How right the measured motion is."""
