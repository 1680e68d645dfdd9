"""Properties of the target platform, such as its calling conventions."""
