__global__ void warp_sum(const int *x, int *sums) {
    __shared__ int tile[8];
    int me = threadIdx.x;
    tile[me] = x[blockIdx.x * blockDim.x + me];
    for (int gap = 4; gap > 0; gap /= 2) {
        __syncthreads();
        if (me < gap) tile[me] += tile[me + gap];
    }
    if (me == 0) sums[blockIdx.x] = tile[0];
}
