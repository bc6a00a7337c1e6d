"""Programs, kernels, launches, device memory, streams and profiles."""
