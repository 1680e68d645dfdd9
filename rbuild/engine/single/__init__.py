"""`rbuild compile`: one crate, described by rustc's flags."""
