"""A batch of items to check and instances to generate, in a form that `marshal` can send to a worker."""

from __future__ import annotations

from collections.abc import Callable

from rbuild.compiler.driver.analysis import check_and_cache_item
from rbuild.compiler.driver.instance_codegen import ClaimTable, generate_batch
from rbuild.compiler.driver.segments import decode_instance, encode_instance
from rbuild.compiler.model.defs import Def, get_def_by_path
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.types.ty.codec import TypeDecoder, TypeEncoder

EncodedBatch = tuple[list[str], list[list[int]], list[int], list[str]]  # items, instances, and their two tables


def encode_batch(items: list[Def], instances: list[Instance]) -> EncodedBatch:
    encoder = TypeEncoder()
    encoded_instances = [encode_instance(target, encoder) for target in instances]
    return [item.path for item in items], encoded_instances, encoder.types, encoder.paths


def run_batch(
    batch: EncodedBatch, claims: ClaimTable | None, time_budget: float, on_crash: Callable[[Exception], None]
) -> int:
    """Check the items of `batch`, then generate its instances for about `time_budget` seconds. Return how many
    instances were processed.

    An internal error goes to `on_crash` and the batch continues, since another item's error may explain it.
    """
    item_paths, encoded_instances, types, paths = batch
    for path in item_paths:
        try:
            check_and_cache_item(get_def_by_path(path))
        except Exception as exception:
            on_crash(exception)
    decoder = TypeDecoder(types, paths, [])
    instances = [decode_instance(encoded, decoder) for encoded in encoded_instances]
    try:
        return generate_batch(instances, claims, time_budget)
    except Exception as exception:
        on_crash(exception)
        return len(instances)
