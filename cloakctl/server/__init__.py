"""The verbs for callers that are not on this command line: over HTTP and MCP."""
