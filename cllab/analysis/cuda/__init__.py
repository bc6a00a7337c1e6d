"""A compiler from CUDA C to OpenCL C 1.2: `read` makes a tree, for `passes` and `write`."""
