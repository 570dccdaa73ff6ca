// Finds each key in a sorted table, or gives -1.
kernel void binary_search(global int *found, global const uint *table, global const uint *keys, int length, int n) {
    int id = get_global_id(0);
    if (id >= n) return;
    uint key = keys[id];
    int low = 0, high = length - 1, at = -1;
    while (low <= high) {
        int middle = low + (high - low) / 2;
        uint value = table[middle];
        if (value == key) {
            at = middle;
            break;
        }
        if (value < key) low = middle + 1;
        else high = middle - 1;
    }
    found[id] = at;
}
