/* A splitter for `kernel void sum(global uint *total, ...)`, whose atomics would otherwise keep it
 * on one device. Pass `&sum_splitter` to raddle_register_splitter. */
#include <string.h>

#include "raddle_splitter.h"

static int analyze(const raddle_work *work, void *user_data) {
    (void)user_data;
    return strcmp(work->kernel, "sum") == 0 && work->argument_count > 0 &&
           work->arguments[0].value == NULL && work->arguments[0].size == sizeof(uint32_t);
}

static int split(const raddle_work *work, const raddle_parts *parts, void *user_data) {
    (void)user_data;
    for (size_t device = 0; device < work->device_count; device++) {
        uint64_t first = work->slabs * device / work->device_count;
        uint64_t end = work->slabs * (device + 1) / work->device_count;
        parts->add(parts, device, first, end - first);
    }
    parts->make_private(parts, 0);
    return 0;
}

static int merge(const raddle_work *work, const raddle_output *outputs, size_t output_count,
                 void *user_data) {
    (void)work, (void)output_count, (void)user_data;
    uint32_t *total = outputs[0].result, before = *total;
    for (size_t part = 0; part < outputs[0].part_count; part++)
        *total += *(const uint32_t *)outputs[0].parts[part] - before;
    return 0;
}

const raddle_splitter sum_splitter = {analyze, split, merge, NULL};
