"""Copying between two connections."""

import asyncio
import os

from registry.compat import keep_released_names

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]

# How a peer that hangs up or talks nonsense shows itself.
STREAM_ERRORS = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)
_CHUNK = 1 << 16


def cause_of(error: OSError) -> str:
    if type(error).__module__ == "builtins" and error.errno:  # Resolver and TLS errors number themselves otherwise.
        return os.strerror(error.errno)
    return str(error.strerror or error) or "No answer"


async def relay(client: Stream, server: Stream) -> None:
    await asyncio.gather(copy(client[0], server[1]), copy(server[0], client[1]))


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Browsers never half-close, so either side's end is the end of both."""
    try:
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
    except OSError:
        writer.transport.abort()
    finally:
        writer.close()


keep_released_names(__name__)
