typedef int T;
typedef uint U;
#include "atomics.h"

// Each group leaves a number, and the last to finish adds them up. `out` holds the sum, a count of
// the groups that have finished, and then the numbers.
kernel void last_sums(global int *out) {
    if (get_local_id(0) != 0) return;
    global atomic_int *finished = (global atomic_int *)out + 1;
    int groups = get_num_groups(0);
    out[2 + get_group_id(0)] = 3 * get_group_id(0) + 1;
    if (atomic_fetch_add_explicit(finished, 1, memory_order_acq_rel, memory_scope_device) == groups - 1)
        for (int group = 0; group < groups; group++) out[0] += out[2 + group];
}
