global uint total = 100;

kernel void add(uint more) {
    total += more;
}

kernel void show(global uint *out) {
    *out = total;
}
