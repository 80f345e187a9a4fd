"""What the MCP server and the HTTP daemon share, and the daemon itself."""
