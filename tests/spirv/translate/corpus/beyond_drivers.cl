// Drivers may fail on these as SPIR-V, so their source is the reference on every device.
#define I get_global_id(0)
#define L get_local_id(0)

kernel void vector_arguments(global int4 *out, int4 offset, uchar2 scale, float3 point) {
    out[I] = offset / 2 + (int4)(scale.x, scale.y, (int)(point.z * 64), I);
}

kernel void staged_copy(global const float4 *x, global float4 *out) {
    local float4 staged[16];
    size_t start = 16 * get_group_id(0);
    event_t arrived = async_work_group_copy(staged, x + start, 16, 0);
    wait_group_events(1, &arrived);
    out[I] = staged[15 - L];
}

// At -O2 this is a table in the CrossWorkgroup storage class.
kernel void days_in_month(global const uchar *month, global int *days) {
    int count;
    switch (month[I] % 8) {
    case 0: count = 31; break;
    case 1: count = 28; break;
    case 2: count = 310; break;
    case 3: count = 30; break;
    default: count = -1;
    }
    days[I] = count;
}
