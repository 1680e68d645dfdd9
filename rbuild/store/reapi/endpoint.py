"""The address and the credentials of a gRPC server."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from rbuild.errors import UsageError

_DEFAULT_PORTS = {"grpc": 80, "grpcs": 443}


@dataclass(frozen=True)
class Endpoint:
    target: str  # HOST:PORT
    instance_name: str = ""
    uses_tls: bool = False
    token: str = field(default="", repr=False)
    root_certificates: bytes | None = None
    client_certificate: bytes | None = None
    client_key: bytes | None = field(default=None, repr=False)

    @property
    def address(self) -> str:
        return f"{'grpcs' if self.uses_tls else 'grpc'}://{self.target}/{self.instance_name}".rstrip("/")


def parse_endpoint(url: str, variable: str, env: Mapping[str, str]) -> Endpoint:
    """Return the endpoint of `url`, which is the value of `variable`, with the credentials in `env`."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or _DEFAULT_PORTS[parts.scheme]
        is_valid = parts.scheme in _DEFAULT_PORTS and "@" not in parts.netloc and not parts.query
    except (KeyError, ValueError):
        is_valid = False
    if not is_valid or not re.fullmatch(r"[\w.:-]+", host, re.ASCII):
        # The value is not quoted, since it may contain a password.
        raise UsageError(f"{variable} must look like grpc://HOST:PORT[/INSTANCE] or grpcs://HOST:PORT[/INSTANCE]")
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    instance_name, token = parts.path.strip("/"), env.get(f"{variable}_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError(f"{variable}_TOKEN must be printable ASCII without spaces")
    if parts.scheme == "grpc":
        if token and not _is_loopback(host):
            raise UsageError(f"{variable}_TOKEN would be sent unencrypted to {host}; use grpcs:// in {variable}")
        return Endpoint(target, instance_name, False, token)
    roots, certificate, key = (
        _read_pem_file(env, f"RBUILD_REMOTE_TLS_{suffix}") for suffix in ("CA", "CERTIFICATE", "KEY")
    )
    if (certificate is None) != (key is None):
        raise UsageError("RBUILD_REMOTE_TLS_CERTIFICATE and RBUILD_REMOTE_TLS_KEY must be set together")
    return Endpoint(target, instance_name, True, token, roots, certificate, key)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_pem_file(env: Mapping[str, str], variable: str) -> bytes | None:
    if not env.get(variable):
        return None
    try:
        with open(env[variable], "rb") as file:
            return file.read()
    except OSError as error:
        raise UsageError(f"cannot read {env[variable]}, which {variable} names: {error.strerror}") from None
