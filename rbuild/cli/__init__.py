"""The command line: the thin client, the commands and terminal output."""
