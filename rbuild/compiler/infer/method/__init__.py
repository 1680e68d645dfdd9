"""Method lookup: probing for candidates, and confirming the selected one."""
