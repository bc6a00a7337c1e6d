"""cllab: a GPU lab for Jupyter."""
