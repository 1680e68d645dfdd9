"""Types, the signatures of items, and the trait solver."""
