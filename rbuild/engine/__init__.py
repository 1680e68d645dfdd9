"""The build engine, which turns a crate graph into artifacts: scheduling, caching and the two back ends."""
