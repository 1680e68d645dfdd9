"""`rbuild lsp`. The client runs the language server, which repeats the command to fork each analysis process."""

from __future__ import annotations

import os
from dataclasses import replace

from rbuild.cli.application import Invocation
from rbuild.cli.build_options import create_selection
from rbuild.cli.configuration import parse_job_count
from rbuild.cli.jobs import refresh_session
from rbuild.errors import UsageError


def run_lsp(invocation: Invocation) -> None:
    options = invocation.options
    if options.backend == "rustc":
        raise UsageError("`rbuild lsp` needs the native back end, since rustc reads only saved files")
    selection, job_count = create_selection(invocation), parse_job_count(options.jobs or "")
    if not options.analysis_process:
        manifest = options.manifest_path and os.path.realpath(options.manifest_path)
        invocation.reply["lsp"] = {"cwd": invocation.cwd, "manifest": manifest}
        return
    from rbuild.lsp.analysis import fork_analysis_process

    selection = replace(selection, workspace=not options.package or options.workspace)
    fork_analysis_process(refresh_session(invocation), selection, invocation.request.env, job_count)
