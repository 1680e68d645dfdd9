"""The state that a project's process keeps between builds, apart from the compiler's memoized results."""

from __future__ import annotations

import functools
import shutil
from collections.abc import Mapping
from dataclasses import dataclass

from rbuild.engine.backends import load_project_toolchain
from rbuild.engine.cache.actions import PathPrefixMap
from rbuild.engine.cache.files import FileCache
from rbuild.engine.cache.latest_results import LatestResults
from rbuild.engine.dependencies import DependencyResolver
from rbuild.engine.job import CancellationToken
from rbuild.engine.observer import BuildObserver
from rbuild.engine.planner import CompilationPlanner
from rbuild.engine.rustc.toolchain import find_rustc
from rbuild.project.plan import BuildPlan, Project
from rbuild.project.platform import Cfg
from rbuild.project.reader import ProjectReader
from rbuild.project.selection import Selection
from rbuild.store.local import Store

_MAX_CACHED_PLANS = 16


@dataclass
class LoadedProject:
    planner: CompilationPlanner
    path_prefixes: PathPrefixMap
    cargo: str  # its path, or an empty string
    download_prefixes: tuple[str, ...]

    def get_environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the client's `env` with the variables of the configuration added."""
        result = {**env, "CARGO": self.cargo} if self.cargo else dict(env)  # the caller's may name rbuild
        for name, (value, force) in self.planner.project.variables.items():
            # A nested rbuild must not take a server's address from the project either.
            if (force or name not in result) and not name.startswith("RBUILD_REMOTE_"):
                result[name] = value
        return result


class ProjectSession:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.files = FileCache()
        self.latest_results: LatestResults = {}
        self.cancellation = CancellationToken()
        self.reader = ProjectReader(self.files.read_file)  # of the last load, even a failed one
        self._loaded: dict[object, LoadedProject] = {}

    def load_project(self, selection: Selection, env: Mapping[str, str]) -> Project:
        self.reader = ProjectReader(self.files.read_file)
        return Project(self.reader, selection, env)

    def load_plan(self, selection: Selection, env: dict[str, str], observer: BuildObserver) -> LoadedProject:
        key = (selection, *(item for item in env.items() if item[0].startswith(("CARGO_", "RUST", "HOME", "PATH"))))
        loaded = self._loaded.get(key)
        if loaded is None or not loaded.planner.project.reader.is_up_to_date():
            loaded = self._replace_plan(self._create_plan(selection, env, observer), env, loaded)
        self._loaded.pop(key, None)  # the least recently used comes first
        self._loaded[key] = loaded
        self.files.set_download_prefixes(loaded.download_prefixes)
        if len(self._loaded) > _MAX_CACHED_PLANS:
            del self._loaded[next(iter(self._loaded))]
        self.reader = loaded.planner.project.reader
        for warning in dict.fromkeys(self.reader.warnings):
            observer.report_message("warning", warning)
        return loaded

    def _replace_plan(self, plan: BuildPlan, env: dict[str, str], previous: LoadedProject | None) -> LoadedProject:
        project = plan.project
        directories = {"output": project.output_root, "build": project.build_root, **plan.sources.directories}
        path_prefixes = PathPrefixMap(project.directory, directories)
        if previous and previous.path_prefixes.fingerprint == path_prefixes.fingerprint:
            path_prefixes = previous.path_prefixes
        known_nodes = set(previous.planner.plan.nodes if previous else ())
        if any(node.package.source and node not in known_nodes for node in plan.nodes):
            self.files.recheck_downloads()  # cargo would compile them, and so read their files again
        cargo = shutil.which("cargo", path=env.get("PATH")) or ""
        planner = CompilationPlanner(plan, previous.planner if previous else None)
        return LoadedProject(planner, path_prefixes, cargo, _list_download_prefixes(plan))

    def _create_plan(self, selection: Selection, env: dict[str, str], observer: BuildObserver) -> BuildPlan:
        project = self.load_project(selection, env)

        def probe_cfg(triple: str, flags: tuple[str, ...]) -> frozenset[Cfg] | None:
            installed = find_rustc(env, project.config.get_executable("build", "rustc"))
            return load_project_toolchain(project, env).query_cfg(triple, flags) if installed else None

        def reload_project() -> Project:
            self.cancellation.raise_if_requested()
            return self.load_project(selection, env)

        create_plan = functools.partial(BuildPlan, probe=probe_cfg)
        return DependencyResolver(reload_project, create_plan, self.files.refresh, self.store, observer).resolve(
            project
        )


def _list_download_prefixes(plan: BuildPlan) -> tuple[str, ...]:
    """Return cargo's directories of downloaded packages, unless the project has files of its own in them."""
    project = plan.project
    prefixes = tuple(f"{project.config.cargo_home}/{name}/" for name in ("registry/src", "git/checkouts"))
    own_directories = [*project.output_prefixes, *(n.package.directory for n in plan.nodes if not n.package.source)]
    return () if any(directory.startswith(prefixes) for directory in own_directories) else prefixes
