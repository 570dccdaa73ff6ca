// Runs the case that the argument names.

#include "check.h"
#include <dlfcn.h>
#include <unistd.h>

cl_platform_id platform;
cl_device_id devices[8];
cl_uint device_count;
cl_context context;
cl_command_queue queue;
char sentence[1024];

void expect(long long got, long long wanted, const char *what, const char *file, int line) {
    if (got != wanted) {
        fprintf(stderr, "%s:%d: %s is %lld, not %lld\nThe last sentence: %s\n", file, line, what,
                got, wanted, sentence);
        _exit(1);
    }
}

static void listen(const char *text, const void *details, size_t size, void *to) {
    snprintf(to, sizeof sentence, "%s", text);
}

void set_up(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices, &device_count));
    CHECK(device_count <= 8);
    context = MAKE(clCreateContext, NULL, device_count, devices, listen, sentence);
    queue = new_queue(0, 0);
}

cl_command_queue new_queue(int device, cl_command_queue_properties flags) {
    return MAKE(clCreateCommandQueue, context, devices[device], flags);
}

cl_mem new_ints(size_t count) {
    int *zeros = calloc(count, sizeof(int));
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), zeros);
    free(zeros);
    return buffer;
}

int int_at(cl_command_queue from, cl_mem buffer, size_t index) {
    int value;
    OK(clEnqueueReadBuffer(from, buffer, CL_TRUE, index * sizeof value, sizeof value, &value,
                           NO_EVENTS));
    return value;
}

cl_kernel build(const char *source) {
    cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
    return kernel;
}

cl_event append(cl_command_queue on, cl_mem x, size_t count, int digit, cl_event wait) {
    static __thread cl_kernel kernel;
    if (!kernel)
        kernel = build("kernel void k(global uint *x, uint digit) {"
                       "    x[get_global_id(0)] = x[get_global_id(0)] * 10 + digit;"
                       "}");
    cl_event event;
    size_t local = 1;
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    OK(clSetKernelArg(kernel, 1, sizeof digit, &digit));
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &count, &local, !!wait, wait ? &wait : NULL,
                              &event));
    return event;
}

int main(int count, char **words) {
    // A hang is a failure.
    alarm(600);
    void (*run)(void) = count == 2 ? dlsym(RTLD_DEFAULT, words[1]) : NULL;
    CHECK(run);
    run();
}
