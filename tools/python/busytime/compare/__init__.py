"""busytime-compare. See docs/tools.md."""
