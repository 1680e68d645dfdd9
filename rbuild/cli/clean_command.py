"""The command `rbuild clean`."""

from __future__ import annotations

from dataclasses import replace

from rbuild.cli.application import Invocation
from rbuild.cli.arguments import TARGET_KINDS
from rbuild.cli.delegation import delegate_to_cargo
from rbuild.cli.jobs import refresh_session
from rbuild.cli.reporter import Reporter
from rbuild.engine.cache.generations import renew_package_tokens
from rbuild.engine.target_directory import list_package_outputs, remove_outputs
from rbuild.errors import UsageError
from rbuild.project.model import LIB, Package
from rbuild.project.plan import Project, normalize_triples
from rbuild.project.selection import Selection, match_packages


def run_clean(invocation: Invocation) -> None:
    options, reporter = invocation.options, Reporter(invocation.terminal, "human")
    if options.doc:
        return delegate_to_cargo(invocation)
    profile = "release" if options.release else options.profile
    selection = Selection(
        invocation.cwd,
        "build",
        options.manifest_path,
        options.target_dir,
        profile,
        config=tuple(options.config),
        offline=options.offline or options.frozen,
        locked=options.locked or options.frozen,
    )
    project = refresh_session(invocation).load_project(selection, invocation.request.env)
    # The host's directory contains the build scripts and procedural macros of every platform.
    directories = [
        project.get_output_directory(name) for name in ("", *(normalize_triples(options.target) or project.triples))
    ]
    packages = list(project.workspace.members) if options.workspace else []
    packages += [package for spec in options.package for package in _find_packages(invocation, project, spec)]
    if packages:
        parents = dict.fromkeys([*map(project.get_build_directory, directories), *directories])
        paths = [path for name in parents for package in packages for path in list_package_outputs(name, package)]
    else:
        paths = directories if profile else [project.output_root]
        paths = [*map(project.get_build_directory, paths), *paths]

    def renew_tokens() -> None:
        for directory in directories if packages else ():
            renew_package_tokens(directory, [package.name for package in packages])

    remove_outputs(project.output_root, paths, reporter, options.dry_run, renew_tokens)


def _find_packages(invocation: Invocation, project: Project, spec: str) -> list[Package]:
    if members := match_packages(project.workspace.members, spec):
        return members
    triple = "".join(invocation.options.target[:1])
    selection = replace(
        project.selection, triple=triple, workspace=True, all_features=True, target_kinds=(LIB, *TARGET_KINDS)
    )
    loaded = invocation.application.session.load_plan(
        selection, invocation.request.env, Reporter(invocation.terminal, "human")
    )
    if dependencies := match_packages({node.package for node in loaded.planner.plan.nodes}, spec):
        return dependencies
    raise UsageError(f"the package ID specification `{spec}` matches no package")
