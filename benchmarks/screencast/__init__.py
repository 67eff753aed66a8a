"""Records a narrated screencast, and times and scores its ingest."""
