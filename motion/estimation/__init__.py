"""From frames and codec vectors to blocks, with the motion of the camera and of things."""
