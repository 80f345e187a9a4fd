"""One launcher for each engine. They load before asyncio does, so that the browser starts first."""
