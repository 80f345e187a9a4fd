"""Messages to people, through Apprise. `outbox.notify` is the way in, and never waits for a channel."""
