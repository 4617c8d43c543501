"""busytime-compare. See docs/busytime-compare.md."""
