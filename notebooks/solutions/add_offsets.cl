kernel void add_offsets(global int *y, global const int *totals) {
    int group = get_group_id(0);
    if (group > 0)
        y[get_global_id(0)] += totals[group - 1];
}
