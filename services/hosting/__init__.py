"""The process that owns a data folder, and how other processes reach it."""
