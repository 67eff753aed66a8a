"""What can be done to a video. Both of `auto`'s paths and the MCP server use these tools."""
