name: cllab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - anywidget
  - ipython
  - ipywidgets
  - jupyterlab>=4
  - matplotlib-base
  - numpy>=2
  - pillow
  - pyopencl
  - pocl-cpu=7
  - spirv-tools
  # For spirv.from_source. This is the LLVM that PoCL 7 already brings.
  - clang-19
  - llvm-spirv-19
