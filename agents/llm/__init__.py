"""Talks to OpenAI-compatible endpoints: requests, prompts, replies, and what a model's size decides."""
