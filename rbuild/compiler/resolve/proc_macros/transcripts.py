"""The replies to a crate's calls of impure procedural macros.

Name resolution never runs such a call. It registers the call in its *unit* (the modules, one signature or one body) and
reads the reply from the crate's transcript, which `impure_calls` fills by running every call in source order. The
replies of a unit are one input node, so a run that produces equal tokens invalidates nothing.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import CRATES, Crate
from rbuild.compiler.query.database import register_table
from rbuild.compiler.query.engine import InputKind, revalidate_inputs
from rbuild.compiler.query.fingerprint import fingerprint_bytes, fingerprint_text
from rbuild.compiler.resolve.metadata.crate_inputs import get_crate_inputs


@final
class Transcript:
    """The impure procedural macro executables that one crate calls, and their replies to each call."""

    def __init__(self) -> None:
        self.programs: dict[str, str] = {}  # maps the fingerprint of each impure executable to the reason
        self.replies: dict[str, dict[str, bytes]] = {}  # keyed by unit, then by the key of the call
        self.is_current = False  # otherwise `replies` only predict which calls the next run will find
        self.is_open = False  # the crate is being updated, so a call without a reply will still be run
        self.read_files: set[str] = set()  # absolute paths that the last run read and did not write
        self.env_vars: set[str] = set()
        self.timeouts: dict[bytes, bytes] = {}  # maps a request to its error reply, so that it times out only once
        self.programs_digest = ""  # with `unit_digests`, the state at the last `publish_replies`
        self.unit_digests: dict[str, str] = {}

    def has_unpublished_programs(self) -> bool:
        return self.programs_digest != " ".join(sorted(self.programs))

    def publish_replies(self, crate: Crate) -> list[str]:
        """Revalidate the input nodes of `crate`. Return the units whose replies changed, including "" if `programs`
        changed.
        """
        digests = {unit: _fingerprint_replies(replies) for unit, replies in self.replies.items()}
        changed_units = [
            unit for unit in digests | self.unit_digests if digests.get(unit) != self.unit_digests.get(unit)
        ]
        if self.has_unpublished_programs():
            changed_units.append("")
        self.programs_digest = " ".join(sorted(self.programs))
        self.unit_digests = digests
        if changed_units:
            revalidate_inputs(get_crate_inputs(crate, IMPURE_REPLIES_INPUT))
        return changed_units

    def get_digest(self) -> str:
        """Return a digest of all replies, which is empty for a crate without impure calls."""
        return self.programs_digest + "".join([self.unit_digests[unit] for unit in sorted(self.unit_digests)])


def _fingerprint_replies(replies: dict[str, bytes]) -> str:
    return fingerprint_text(" ".join([key + fingerprint_bytes(replies[key]) for key in sorted(replies)]))


_TRANSCRIPTS: Final[dict[Crate, Transcript]] = register_table("macro transcripts", {})


def get_transcript(crate: Crate) -> Transcript:
    transcript = _TRANSCRIPTS.get(crate)
    if transcript is None:
        transcript = _TRANSCRIPTS[crate] = Transcript()
    return transcript


@final
class _ImpureRepliesInput(InputKind):
    """The key is a crate's identity, "|" and a unit. Pure calls depend on it too, since their macro crate may prove
    impure.
    """

    def compute_fingerprint(self, key: str) -> str:
        identity, _, unit = key.partition("|")
        crate = CRATES.get(identity)
        transcript = None if crate is None else _TRANSCRIPTS.get(crate)
        if transcript is None or not transcript.programs_digest:
            return ""
        return fingerprint_text(transcript.programs_digest + transcript.unit_digests.get(unit, ""))

    def describe(self, key: str) -> str:
        return "the output of an impure procedural macro"


IMPURE_REPLIES_INPUT: Final = _ImpureRepliesInput("impure replies")
