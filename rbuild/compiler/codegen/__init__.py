"""Code generation: from instances to GNU assembly."""
