"""Reading the file of `open --ca-cert`."""

import base64
from pathlib import Path

from registry.errors import BadFormat, FileError, TooLarge

MAX_BYTES = 1 << 20
_PEM_MARK = b"-----BEGIN CERTIFICATE-----"


def read_certificates(path: Path) -> list[str]:
    """Each as DER in Base64. The profile keeps them, so that it needs the file no more."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    if not path.is_file():
        raise FileError(f"{path} is not a regular file.", "Save the certificate in one.")
    if path.stat().st_size > MAX_BYTES:
        raise TooLarge(f"{path} is larger than {MAX_BYTES >> 20} MiB.", "Give only the CA's own certificate.")
    data = path.read_bytes()
    try:
        found = x509.load_pem_x509_certificates(data) if _PEM_MARK in data else [x509.load_der_x509_certificate(data)]
    except (ValueError, x509.InvalidVersion):
        what = "is UTF-16 text" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "holds no readable certificate"
        hint = "Give the CA's certificate, and not its key: as DER, or as PEM saved in ASCII or UTF-8."
        raise BadFormat(f"{path} {what}.", hint) from None
    return [base64.b64encode(each.public_bytes(Encoding.DER)).decode() for each in found]
