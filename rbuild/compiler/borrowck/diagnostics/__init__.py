"""Error reporting for the borrow checker."""
