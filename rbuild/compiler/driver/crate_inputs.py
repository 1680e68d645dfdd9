"""Detects that a crate has read further files or variables, without listing them."""

from __future__ import annotations

from rbuild.compiler.model.crate import Crate
from rbuild.compiler.resolve.metadata.crate_inputs import get_crate_inputs
from rbuild.compiler.resolve.metadata.external_inputs import ENV_VAR_INPUT, FILE_INPUT
from rbuild.compiler.resolve.proc_macros.transcripts import get_transcript


def count_external_inputs(crate: Crate) -> int:
    """Return a number that, between two updates of `crate`, increases whenever `get_external_inputs` gains an entry."""
    transcript = get_transcript(crate)
    node_count = len(get_crate_inputs(crate, FILE_INPUT)) + len(get_crate_inputs(crate, ENV_VAR_INPUT))
    return node_count + len(transcript.read_files) + len(transcript.env_vars)
