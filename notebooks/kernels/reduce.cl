// The sum of n floats, at the speed of memory.
//
// Each group adds up one slice of x and writes one number to sums. Groups cannot wait for each
// other, so the total takes a second launch, with a single group. Any n and any number of groups
// will do:
//
//     reduce.over(groups=4096, local=256)(x, sums, x.size)    # sums has 4096 elements
//     reduce.over(groups=1, local=256)(sums, total, sums.size)
//
// To tune the first launch, where nearly all the time goes (sums starts as 16384 zeros):
//
//     cllab.tune(reduce, (x, sums, x.size),
//                defines={"GROUP": [128, 256, 512], "GROUPS": [1024, 4096, 16384]},
//                over=lambda GROUP, GROUPS: GROUP * GROUPS, local=lambda GROUP: GROUP,
//                expect={"sums": lambda sums: np.isclose(sums.sum(), x.sum(dtype=float))})

#ifndef GROUP
#define GROUP 256  // work-items in a group
#endif

#if GROUP < 1 || GROUP & (GROUP - 1)
#error "GROUP must be a power of two."
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduce(global const float *restrict x, global float *restrict sums, int n) {
    local float partial[GROUP];
    const int me = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0);

    // Reading four floats at once keeps more bytes on their way from memory.
    global const float4 *fours = (global const float4 *)x;
    const int slice = (n / 4 + groups - 1) / groups;
    const int end = min((group + 1) * slice, n / 4);

    // Most of the adding happens here, in registers, with no barrier. Neighbouring work-items
    // read neighbouring addresses, so the reads coalesce.
    float4 four = 0.0f;
    for (int i = group * slice + me; i < end; i += GROUP)
        four += fours[i];
    float sum = (four.x + four.y) + (four.z + four.w);

    // Up to three elements are left over when n is no multiple of four.
    if (get_global_id(0) == 0)
        for (int i = n - n % 4; i < n; i++)
            sum += x[i];

    // A tree in local memory: each round halves the numbers that are left.
    partial[me] = sum;
    for (int left = GROUP / 2; left > 0; left /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < left)
            partial[me] += partial[me + left];
    }
    if (me == 0)
        sums[group] = partial[0];
}
