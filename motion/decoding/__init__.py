"""From a file to packets, frames and sound, as a player gives them."""
