"""The content-addressed cache, local and remote."""
