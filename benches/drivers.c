// The cost of a small launch on each of the loader's platforms, all in one process and in turn.
// With an argument it only gets one result from the first platform, so that a process can be timed.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST = 8, TURNS = 31, LAUNCHES = 500 };
enum { WAITED, BATCHED, ROUND_TRIP, WAYS };

struct Driver {
    char name[200];
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem count;
    int launched;
    double microseconds[WAYS][TURNS];
};

static void check(cl_int code) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "an OpenCL call failed with %d\n", code);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void open_driver(struct Driver *driver, cl_platform_id platform) {
    const char *source = "kernel void count(global int *n) { ++*n; }";
    cl_device_id device;
    cl_int code, zero = 0;
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof driver->name, driver->name, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    driver->queue = clCreateCommandQueue(context, device, 0, NULL);
    driver->kernel = clCreateKernel(program, "count", NULL);
    driver->count = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, NULL);
    check(clSetKernelArg(driver->kernel, 0, sizeof driver->count, &driver->count));
}

static void launch(struct Driver *driver) {
    size_t one = 1;
    check(clEnqueueNDRangeKernel(driver->queue, driver->kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    driver->launched++;
}

static void read_result(struct Driver *driver) {
    int count;
    check(clEnqueueReadBuffer(driver->queue, driver->count, CL_TRUE, 0, 4, &count, 0, NULL, NULL));
    if (count != driver->launched) {
        fprintf(stderr, "%s counted %d of %d launches\n", driver->name, count, driver->launched);
        exit(1);
    }
}

static double measure(struct Driver *driver, int way) {
    double start = now();
    for (int i = 0; i < LAUNCHES; i++) {
        launch(driver);
        if (way == WAITED)
            check(clFinish(driver->queue));
        if (way == ROUND_TRIP)
            read_result(driver);
    }
    check(clFinish(driver->queue));
    return (now() - start) / LAUNCHES;
}

static int by_size(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(int words, char **arguments) {
    static struct Driver drivers[MOST];
    cl_platform_id platforms[MOST];
    cl_uint count;
    check(clGetPlatformIDs(MOST, platforms, &count));
    count = words > 1 ? 1 : count < MOST ? count : MOST;
    for (cl_uint i = 0; i < count; i++) {
        open_driver(&drivers[i], platforms[i]);
        launch(&drivers[i]);
        read_result(&drivers[i]);
    }
    if (words > 1)
        return 0;

    for (int turn = 0; turn < TURNS; turn++)
        for (struct Driver *driver = drivers; driver < drivers + count; driver++) {
            // The threads of the one before it go to sleep.
            nanosleep(&(struct timespec){0, 20 * 1000 * 1000}, NULL);
            for (int way = 0; way < WAYS; way++)
                driver->microseconds[way][turn] = measure(driver, way);
            read_result(driver);
        }
    printf("%-32s %12s %12s %12s\n", "Median microseconds a launch", "waited for", "in a batch",
           "read back");
    for (struct Driver *driver = drivers; driver < drivers + count; driver++) {
        printf("%-32s", driver->name);
        for (int way = 0; way < WAYS; way++) {
            qsort(driver->microseconds[way], TURNS, sizeof(double), by_size);
            printf(" %12.2f", driver->microseconds[way][TURNS / 2]);
        }
        printf("\n");
    }
}
