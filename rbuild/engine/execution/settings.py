"""The remote executor's settings. They come only from the user's environment, never from a project's files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rbuild.errors import UsageError
from rbuild.store.reapi.endpoint import Endpoint, parse_endpoint


@dataclass(frozen=True)
class RemoteSettings:
    endpoint: Endpoint
    platform: dict[str, str]
    job_count: int
    timeout_seconds: int
    hermetic_macros: frozenset[str]  # crate names


def read_remote_settings(env: Mapping[str, str]) -> RemoteSettings:
    properties = [item.partition("=") for item in _read_list(env, "RBUILD_REMOTE_PLATFORM")]
    if not all(name and separator for name, separator, _ in properties):
        raise UsageError("RBUILD_REMOTE_PLATFORM must look like NAME=VALUE,NAME=VALUE")
    return RemoteSettings(
        parse_endpoint(env["RBUILD_REMOTE_EXECUTOR"], "RBUILD_REMOTE_EXECUTOR", env),
        {name: value for name, _, value in properties},
        _read_positive_integer(env, "RBUILD_REMOTE_JOBS", 64),
        _read_positive_integer(env, "RBUILD_REMOTE_TIMEOUT", 300),
        frozenset(name.replace("-", "_") for name in _read_list(env, "RBUILD_REMOTE_MACROS")),
    )


def _read_list(env: Mapping[str, str], variable: str) -> list[str]:
    return [item.strip() for item in env.get(variable, "").split(",") if item.strip()]


def _read_positive_integer(env: Mapping[str, str], variable: str, default: int) -> int:
    text = env.get(variable) or str(default)
    if not text.isdecimal() or not 0 < int(text) < 1 << 31:
        raise UsageError(f"{variable} must be a positive integer, not `{text}`")
    return int(text)
