"""The data folder, its frames, and backups."""
