"""The driver: finding it, one narrow protocol over it, and the worker that hosts it."""
