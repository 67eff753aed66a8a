"""The SQL catalog: videos, their contents, and the schema's migrations."""
