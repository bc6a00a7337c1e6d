"""Arithmetic, reductions, copies and fills on device arrays, by kernels that cllab writes."""
