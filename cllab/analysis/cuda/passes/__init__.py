"""What CUDA C leaves implicit and OpenCL C has to be told: order, address spaces and warps."""
