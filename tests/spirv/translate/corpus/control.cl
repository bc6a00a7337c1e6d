#define I get_global_id(0)

kernel void collatz(global const ushort *start, global int *steps) {
    int count = 0;
    for (ulong n = start[I] + 1; n != 1; count++) n = n & 1 ? 3 * n + 1 : n / 2;
    steps[I] = count;
}

kernel void fibonacci(global uint *out) {
    uint a = 0, b = 1;
    while (b < 1000 * I) {
        uint sum = a + b;
        a = b;
        b = sum;
    }
    out[I] = a;
}

kernel void rotating_three(global const int *x, global int *out) {
    int a = x[I], b = x[I + 1], c = x[I + 2];
    for (size_t i = 0; i < I; i++) {
        int first = a;
        a = b;
        b = c;
        c = first;
    }
    out[I] = a ^ b >> 1 ^ c >> 2;
}

kernel void falling_cases(global const uint *x, global uint *out) {
    uint y = x[I];
    switch (y % 7) {
    case 0: y += 3;
    case 1: y *= 5; break;
    case 3:
    case 4: y = ~y; break;
    case 6: return;
    default: y >>= 2;
    }
    out[I] = y;
}

kernel void stack_machine(global const uchar *code, global uint *out, int n) {
    uint stack[8] = {1, 2};
    int top = 1;
    for (int at = 0; at < n; at++) {
        uchar op = code[I + at];
        switch (op % 5) {
        case 0: if (top < 7) stack[++top] = op; break;
        case 1: if (top > 0) { top--; stack[top] += stack[top + 1]; } break;
        case 2: stack[top] *= 3; continue;
        default: stack[top] ^= at;
        }
        stack[0]++;
    }
    out[I] = stack[top] + stack[0];
}

kernel void leaving_loops(global const uchar *grid, global int *found) {
    found[I] = -1;
    for (int row = 0; row < 6; row++)
        for (int column = 0; column < 6; column++) {
            uchar cell = grid[I + 6 * row + column];
            if (cell < 60) continue;
            if (cell < 80) break;
            if (cell > 245) {
                found[I] = 10 * row + column;
                return;
            }
        }
}

kernel void two_ways_in(global const uint *x, global uint *out) {
    uint y = x[I], turns = I % 5;
    if (y & 1) goto odd;
even:
    y = y / 2 + 7;
odd:
    y = y * 3 + 1;
    if (turns--) goto even;
    out[I] = y;
}

kernel void short_circuits(global const int *x, global int *out) {
    int calls = 0;
    bool both = x[I] > 0 && (calls++, x[I + 1] > 0);
    bool either = both || (calls += 2, x[I + 2] & 1);
    out[I] = 4 * calls + 2 * both + either;
}

kernel void binary_search(global const uchar *wanted, global int *out) {
    int low = 0, high = 255;
    do {
        int middle = (low + high) / 2;
        if (middle * middle < wanted[I] * 99) low = middle + 1;
        else high = middle;
    } while (low < high);
    out[I] = low;
}

kernel void insertion_sort(global short *x) {
    global short *row = x + 8 * I;
    for (int i = 1; i < 8; i++) {
        short moving = row[i];
        int j = i;
        for (; j > 0 && row[j - 1] > moving; j--) row[j] = row[j - 1];
        row[j] = moving;
    }
}

__attribute__((noinline)) uint scrambled(uint x, uint rounds) {
    while (rounds--) x = x * 1664525 + 1013904223;
    return x;
}

__attribute__((noinline)) void exchange(uint *a, uint *b) {
    uint kept = *a;
    *a = scrambled(*b, 2);
    *b = kept;
}

kernel void nested_calls(global uint *x) {
    uint a = x[I], b = scrambled(a, I % 4);
    exchange(&a, &b);
    x[I] = a - b;
}

kernel void calls_a_kernel(global uint *out) {
    fibonacci(out);
    out[I] += 1;
}

kernel void escape_time_2d(global int *out) {
    int cx = 24 * (int)get_global_id(0) - 256, cy = 16 * (int)get_global_id(1) - 128;
    int x = 0, y = 0, turns = 0;
    for (; turns < 50 && x * x + y * y < 4 << 14; turns++) {
        int next = ((x * x - y * y) >> 7) + cx;
        y = (x * y >> 6) + cy;
        x = next;
    }
    out[get_global_id(1) * 16 + get_global_id(0)] = turns;
}

kernel void where_am_i_2d(global uint *out) {
    global uint *mine = out + 4 * (get_global_id(1) * get_global_size(0) + get_global_id(0));
    for (uint d = 0; d < 3; d++)
        mine[d] = get_global_id(d) + 16 * get_local_id(d) + 256 * get_group_id(d)
            + 4096 * get_local_size(d) + 65536 * get_num_groups(d) + get_global_offset(d);
    mine[3] = get_work_dim();
}
