// The specification's splitter, on the combined device.

#include "check.h"
#include "examples/sum_splitter.c"
#include <dlfcn.h>

static int count_and_merge(const raddle_work *work, const raddle_output *outputs, size_t count,
                           void *parts) {
    *(size_t *)parts = outputs[0].part_count;
    return merge(work, outputs, count, NULL);
}

// One of the header's calls, which the library exports and the platform gives too.
static typeof(raddle_register_splitter) *call(const char *name) {
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    Dl_info found;
    CHECK(address && dladdr(address, &found));
    CHECK(dlsym(dlopen(found.dli_fname, RTLD_NOW), name) == address);
    return address;
}

void a_splitter_in_c_shares_out_a_launch(void) {
    set_up();
    size_t parts = 0, items = 128, local = 8;
    raddle_splitter splitter = {analyze, split, count_and_merge, &parts};
    GIVES(RADDLE_SPLITTER_INVALID, call("raddle_register_splitter")(NULL));
    GIVES(RADDLE_SPLITTER_OK, call("raddle_register_splitter")(&splitter));

    const char *source = "kernel void sum(global uint *x) { atomic_add(x, get_global_id(0)); }";
    cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = MAKE(clCreateKernel, program, "sum");
    cl_mem total = new_ints(1);
    OK(clSetKernelArg(kernel, 0, sizeof total, &total));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &local, NO_EVENTS));
    GIVES(127 * 64, int_at(queue, total, 0));
    GIVES(2, parts);

    GIVES(RADDLE_SPLITTER_OK, call("raddle_unregister_splitter")(&splitter));
    GIVES(RADDLE_SPLITTER_NOT_FOUND, call("raddle_unregister_splitter")(&splitter));
}
