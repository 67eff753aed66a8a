"""The picture and text embedders, and how models are fetched and run."""
