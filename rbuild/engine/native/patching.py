"""Keeps a spare copy of an executable, so that an edit only patches the copy and renames it into place."""

from __future__ import annotations

import contextlib
import io
import os
import tempfile

from rbuild.compiler.api import (
    FRAGMENT_FUNCTION,
    IS_LLVM_IR,
    LOCATIONS_SUFFIX,
    NOT_PATCHABLE,
    AssemblyFragment,
    CodegenResult,
    ModulePlan,
    OverflowVariants,
    PatchPlanner,
    Program,
    build_assembly_file,
    find_result_by_symbol,
    render_unoptimized_module,
)
from rbuild.engine.cache.files import read_stamp
from rbuild.engine.native.api import OutputRequest
from rbuild.engine.native.objects import Locations, resolve_locations, write_binary_data
from rbuild.link.assemble import PrespawnedAssembler
from rbuild.link.elf import ElfFile
from rbuild.link.full import merge_objects
from rbuild.link.image import PatchableImage, PatchError
from rbuild.link.imports import add_imports
from rbuild.link.llvm import compile_module
from rbuild.link.patch import ASSEMBLY_PREFIX, apply_patch, find_moved_data
from rbuild.link.positions import shift_lines, write_locations
from rbuild.link.toolchain import CToolchain
from rbuild.link.tools import ToolError
from rbuild.store.atomic import UnnamedFile, preallocate_blocks

# A patch is slower than a full link if it exceeds both this count and this fraction of the program.
_MAX_PATCHED_RESULTS = 2000
_MAX_PATCHED_FRACTION = 1 / 16
_MAX_PATCHED_IR_FUNCTIONS = 1000
_ASSEMBLERS: dict[CToolchain, PrespawnedAssembler] = {}  # for whichever executable is patched next


class ExecutablePatcher:
    """Patches an executable that has just been linked from `linked`. It is unusable after it raises PatchError."""

    def __init__(
        self,
        request: OutputRequest,
        linked: list[CodegenResult],
        variants: OverflowVariants,
        plan: ModulePlan,
        link_inputs: list[str],
    ) -> None:
        self._link_inputs = link_inputs
        self._output = request.output
        self._toolchain = request.link.toolchain
        self._overflow_checks = plan.overflow_checks
        self._output_stamp = read_stamp(request.output)
        self._spare: UnnamedFile | None = None
        self._unrecorded = linked
        self._image: PatchableImage | None = None
        self._replaced_file: io.FileIO | None = None
        self._versions: dict[str, tuple[str, Locations]] = {}  # each symbol's version in the executable
        self._symbols_by_file: dict[str, set[str]] = {}
        self._pinned = set(variants.callers)  # the symbols that only a full link can change or remove
        self._pinned_flags = NOT_PATCHABLE | variants.flag
        self._spare_umask = 0
        self._planner = PatchPlanner(plan)
        self._is_hot = False
        self.last_patched: list[CodegenResult] = []

    def enable_hot_patches(self, program: Program) -> None:
        """Replace the output with its spare copy, and from now on overwrite no data that a process may be using."""
        self._is_hot = True
        self.patch_executable(program, set())

    def record_positions(self) -> None:
        """Record the source positions of the linked code. This must run before any source file is reread."""
        for result in self._unrecorded:
            self._record_version(result, resolve_locations(result))
        self._unrecorded = []

    def _record_version(self, result: CodegenResult, locations: Locations) -> None:
        self._versions[result.key] = (result.code_hash, locations)
        self._planner.record_result(result)
        if result.flags & self._pinned_flags:
            self._pinned.add(result.key)
        for path in {location[0] for location in locations}:
            self._symbols_by_file.setdefault(path, set()).add(result.key)

    def prepare_spare(self) -> None:
        self._make_spare()
        if self._toolchain not in _ASSEMBLERS:
            _ASSEMBLERS[self._toolchain] = PrespawnedAssembler(self._toolchain)

    def _make_spare(self) -> UnnamedFile:
        if self._replaced_file is not None:
            self._replaced_file.close()
        if self._spare is None:
            self._check_output_unchanged()
            spare = UnnamedFile(self._output, 0o777)
            self._spare_umask = _get_umask()
            if self._image is None:
                with open(self._output, "rb") as file:
                    self._image = PatchableImage(file.read(), spare.path)
            else:
                _copy_file(self._output, spare.path)
            self._check_output_unchanged()
            self._spare = spare
        return self._spare

    def _check_output_unchanged(self) -> None:
        if read_stamp(self._output) != self._output_stamp:
            raise PatchError("it was replaced")

    def patch_executable(self, program: Program, moved_files: set[str]) -> None:
        symbols = {result.key for result in program.newly_live}.union(
            *[self._symbols_by_file.get(path, ()) for path in moved_files]
        )
        changed: list[CodegenResult] = []
        self.last_patched = changed
        moved: list[tuple[CodegenResult, Locations, Locations]] = []  # with the old and the new positions
        for symbol in sorted(symbols):
            result = program.live.get(symbol)
            if result is None:
                continue
            locations = resolve_locations(result)
            code_hash, old_locations = self._versions.get(symbol) or ("", [])
            if code_hash != result.code_hash or old_locations != locations:
                self._record_version(result, locations)
                if code_hash != result.code_hash or self._is_hot or symbol in self._pinned:
                    changed.append(result)
                else:
                    moved.append((result, old_locations, locations))
        if not self._pinned <= program.live.keys() or any(result.key in self._pinned for result in changed):
            raise PatchError("assembly, a named section or code with another overflow setting changed")
        if len(changed) > max(_MAX_PATCHED_RESULTS, len(program.live) * _MAX_PATCHED_FRACTION):
            raise PatchError("too many symbols changed")
        needs_capacity = self._is_hot and self._image is None
        if not changed and not moved and not needs_capacity and read_stamp(self._output) == self._output_stamp:
            return
        spare = self._make_spare()
        image = self._image
        assert image is not None
        with io.FileIO(spare.path, "r+") as file:
            changed += [
                result for result, old, new in moved if not _move_function(image, file.fileno(), result, old, new)
            ]
            if changed:
                self._link_results(image, file.fileno(), program, changed)
        umask = _get_umask()
        if umask != self._spare_umask:
            os.chmod(spare.path, 0o777 & ~umask)
        os.utime(spare.path)
        with contextlib.suppress(OSError):
            self._replaced_file = io.FileIO(self._output)  # freeing the old file takes milliseconds, so it is deferred
        spare.replace_target()
        self._spare = None
        self._output_stamp = read_stamp(self._output)

    def _link_results(
        self, image: PatchableImage, descriptor: int, program: Program, changed: list[CodegenResult]
    ) -> None:
        """Link `changed` into `image`, and add to it the results that reference a static which has to move."""
        elf = ElfFile(self._compile_patch(program, changed))
        moved_symbols = find_moved_data(image, elf, self._is_hot)
        if moved_symbols:
            changed += self._find_referrers(program, moved_symbols, changed)
            elf = ElfFile(self._compile_patch(program, changed))
        if self._is_hot:  # a running process has already bound its imports and initialized its thread-local statics
            image.thread_locals.capacity = 0
        else:
            add_imports(image, descriptor, elf, self._link_inputs)
        apply_patch(image, descriptor, elf, moved_symbols)

    def _find_referrers(
        self, program: Program, moved_symbols: list[str], changed: list[CodegenResult]
    ) -> list[CodegenResult]:
        """Return the results, other than `changed`, that contain the address of one of `moved_symbols`."""
        moved_keys = {result.key for result in changed if result.symbol in moved_symbols}
        if len(moved_keys) < len(moved_symbols) or not all(name.startswith("_ZN") for name in moved_symbols):
            raise PatchError("a static with an explicit symbol name changed its size or section")
        referrers = [
            result for result in program.live.values() if not moved_keys.isdisjoint(result.list_referenced_keys())
        ]
        if any(result.key in self._pinned or result.flags & IS_LLVM_IR for result in referrers):
            raise PatchError("a static changed its size or section, and code that cannot be patched references it")
        for key in self._versions.keys() - program.live.keys():
            del self._versions[key]  # it may contain an old address, so it is replaced if it becomes reachable again
        changed_keys = {result.key for result in changed}
        return [result for result in referrers if result.key not in changed_keys]

    def _compile_patch(self, program: Program, changed: list[CodegenResult]) -> bytes:
        outdated_keys = self._planner.find_outdated_keys(changed)
        for key in outdated_keys:
            if key not in program.live:
                self._versions.pop(key, None)  # so it is replaced if it becomes reachable again
        assembly_results = [result for result in changed if not result.flags & IS_LLVM_IR]
        module = self._planner.plan_module(program.live, assembly_results, outdated_keys)
        if module is None:
            return self._create_object(assembly_results, [])
        copied = [result for name in module.functions if (result := find_result_by_symbol(program.live, name))]
        if outdated_keys & self._pinned or any(result.flags & self._pinned_flags for result in copied):
            raise PatchError("optimized code with another overflow setting changed")
        if len(module.functions) > _MAX_PATCHED_IR_FUNCTIONS:
            raise PatchError("too many optimized functions changed")
        return self._create_object(assembly_results, [compile_module(self._planner.render_module(module))])

    def _create_object(self, results: list[CodegenResult], other_objects: list[bytes]) -> bytes:
        """Return one object file with the unoptimized `results` and with `other_objects`."""
        fragments = [result.decode_fragment() for result in results]
        objects = [_assemble_fragments(fragments, self._toolchain), *other_objects]
        if module_text := render_unoptimized_module(fragments, self._overflow_checks):
            objects.append(compile_module(module_text, is_optimized=False))
        return merge_objects(objects, self._toolchain) if len(objects) > 1 else objects[0]


def _move_function(
    image: PatchableImage, descriptor: int, result: CodegenResult, old: Locations, new: Locations
) -> bool:
    """Update the positions of `result` in place from `old` to `new`, and return whether that was possible."""
    fragment = result.decode_fragment()
    if fragment.kind != FRAGMENT_FUNCTION or [path for path, _, _ in old] != [path for path, _, _ in new]:
        return False
    count = fragment.location_count
    distances = {new[index][1] - old[index][1] for index in range(count, len(new))}
    if len(distances) > 1 or (any(distances) and not shift_lines(image, descriptor, fragment.symbol, distances.pop())):
        return False
    return count == 0 or write_locations(image, descriptor, fragment.symbol + LOCATIONS_SUFFIX, new[:count])


def _get_umask() -> int:
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def _assemble_fragments(fragments: list[AssemblyFragment], toolchain: CToolchain) -> bytes:
    if not any(fragment.binary_data for fragment in fragments):
        return _assemble_text(build_assembly_file(fragments), toolchain)
    with tempfile.TemporaryDirectory(prefix="rbuild-") as directory:
        write_binary_data(fragments, directory)
        return _assemble_text(build_assembly_file(fragments, binary_directory=directory), toolchain)


def _assemble_text(text: str, toolchain: CToolchain) -> bytes:
    try:
        return (_ASSEMBLERS.pop(toolchain, None) or PrespawnedAssembler(toolchain)).assemble(ASSEMBLY_PREFIX + text)
    except ToolError:  # the idle process may have been interrupted; a full link reports a real error
        raise PatchError("`as` failed") from None


def _copy_file(source: str, target: str) -> None:
    with io.FileIO(source) as source_file, io.FileIO(target, "r+") as target_file:
        size = os.fstat(source_file.fileno()).st_size
        preallocate_blocks(target_file.fileno(), size)
        while os.sendfile(target_file.fileno(), source_file.fileno(), None, size) > 0:
            pass
