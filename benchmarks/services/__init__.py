"""How fast ingest and each interface are."""
