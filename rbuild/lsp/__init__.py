"""The language server, and the analysis process that checks unsaved buffers for it."""
