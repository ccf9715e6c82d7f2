"""The certificates of a connection to the broker."""

import ssl

from judder.core.errors import JudderError
from judder.edge.config.network import TlsConfig


def tls_context(tls: TlsConfig) -> ssl.SSLContext:
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        # Python 3.13 turns this on, and it refuses what mosquitto-tls(7)'s recipe makes. The
        # chain and the name are checked all the same.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if tls.cert_file:
            key = "cert_file"
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except OSError as error:
        cause = "not PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise JudderError(
            f"mqtt.tls.{key}: cannot be loaded ({cause}); give PEM files, and a key that "
            "matches its certificate and has no passphrase"
        ) from None
    return context
