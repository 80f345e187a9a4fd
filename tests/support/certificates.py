"""A private CA, and certificates that it signs."""

import datetime
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    def __init__(self, name):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(f"CN={name}")
        root = self._signed(self._name, self._key, x509.BasicConstraints(ca=True, path_length=None))
        self.pem, self.der = root.public_bytes(Encoding.PEM), root.public_bytes(Encoding.DER)

    def _signed(self, subject, key, extension):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        return builder.add_extension(extension, critical=True).sign(self._key, hashes.SHA256())

    def server_context(self, host, file, also=b""):
        """`also` is PEM to send after the host's own certificate."""
        key = ec.generate_private_key(ec.SECP256R1())
        subject, names = x509.Name.from_rfc4514_string(f"CN={host}"), x509.SubjectAlternativeName([x509.DNSName(host)])
        own = self._signed(subject, key, names).public_bytes(Encoding.PEM)
        file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + own + also)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context
