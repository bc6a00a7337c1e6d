"""OpenCL C without a device: source text, types, signatures and compiler logs."""
