"""`gopzoom train`: LoRA adapters for the motion agent and for grounding."""
