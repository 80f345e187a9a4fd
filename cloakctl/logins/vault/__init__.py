"""A profile's passwords, TOTP seeds and passkeys, encrypted with a key that is kept outside the home."""
