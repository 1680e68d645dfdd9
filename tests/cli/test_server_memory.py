"""The memory limit at which the server restarts a project process."""

from rbuild.server.server import _Process

MB = 1 << 20


def test_memory_limit_applies_to_growth():
    large = _Process(0, None)
    assert not any(large.exceeds_memory_limit(size * MB) for size in (1700, 1750, 1800))
    small = _Process(0, None)
    assert min(size for size in range(300, 2000, 50) if small.exceeds_memory_limit(size * MB)) == 1450
