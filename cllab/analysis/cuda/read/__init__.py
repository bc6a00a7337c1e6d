"""From CUDA C text, through libclang, to the tree in `cuda.tree`."""
