"""The search index: sketches, passages and terms, and the search over them."""
