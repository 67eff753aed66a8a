"""What the agents write down about a video for later questions: the global memory and the pages."""
