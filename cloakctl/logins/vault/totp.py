"""Time-based codes (RFC 6238)."""

import hashlib
import re
import warnings
from urllib.parse import parse_qsl, urlsplit

import pyotp

from registry.errors import Usage

_ALGORITHMS = {"SHA1": hashlib.sha1, "SHA256": hashlib.sha256, "SHA512": hashlib.sha512}


def parse_totp(given: str) -> pyotp.TOTP:
    """`pyotp.parse_uri` is not used: it refuses a label that disagrees with the issuer, as real exports have."""
    try:
        options = {"secret": given}
        if "://" in given:
            parts = urlsplit(given.strip())
            options = {name.lower(): value for name, value in parse_qsl(parts.query)}
            if (parts.scheme, parts.netloc.lower()) != ("otpauth", "totp") or "encoder" in options:
                raise ValueError
        seed = re.sub(r"[\s=-]", "", options["secret"]).upper()
        digits, period = int(options.get("digits", 6)), int(options.get("period", 30))
        algorithm = _ALGORITHMS[options.get("algorithm", "SHA1").upper()]
        with warnings.catch_warnings(action="ignore"):  # Of an 80-bit seed, which many sites issue.
            totp = pyotp.TOTP(seed, digits=digits, digest=algorithm, interval=period)
        if not (5 <= len(totp.byte_secret()) <= 512 and 4 <= digits <= 10 and 1 <= period <= 120):
            raise ValueError
    except (ValueError, KeyError):
        raise Usage(
            "The TOTP seed is neither Base32 nor a valid otpauth://totp/ URI.",
            "Give the key that the site shows beside its QR code, and not a six-digit code.",
        ) from None
    return totp


def check_totp(given: str) -> str:
    parse_totp(given)
    return given.strip()
