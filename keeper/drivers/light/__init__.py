"""The CDP driver for the light engines: one page, state that lives in one connection, and no layout to trust."""
