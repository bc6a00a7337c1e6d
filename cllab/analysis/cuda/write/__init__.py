"""From the tree to OpenCL C text, with the line that each of its lines comes from."""
