"""Files to take away: notes, shot lists, tables of moments and timelines for editors."""
