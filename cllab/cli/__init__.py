"""The `cllab` command."""
