"""Transcribes speech with Whisper, here or at an endpoint."""
