"""Certificates for test servers."""

import subprocess

from harness.server import LOOPBACK


def self_signed(folder, host=None):
    """Returns the paths of a new certificate for `host` or the loopback address, and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    names = {None: f"IP:{LOOPBACK},DNS:localhost", LOOPBACK: f"IP:{LOOPBACK}"}.get(host, f"DNS:{host}")
    command += ["-subj", f"/CN={host or LOOPBACK}", "-addext", f"subjectAltName={names}"]
    subprocess.run([*command, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key
