/* An OpenCL program that knows nothing of MPI. */

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

enum { COUNT = 6000, STEPS = 4 };

int main(void) {
    const char *source = "kernel void smooth(global int *to, global const int *from, int n) {"
                         "    int i = get_global_id(0);"
                         "    to[i] = from[max(i - 1, 0)] + from[min(i + 1, n - 1)]; }";
    static int values[2][COUNT], found[COUNT];
    int count = COUNT, wrong = 0;
    size_t global = COUNT, local = 10;
    char name[128];
    cl_platform_id platform;
    cl_device_id device;
    cl_mem buffers[2];

    for (int i = 0; i < COUNT; i++) values[0][i] = i * i % 1000;
    if (clGetPlatformIDs(1, &platform, NULL)) return 1;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL)) return 1;
    if (clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, "", NULL, NULL)) return 1;
    cl_kernel kernel = clCreateKernel(program, "smooth", NULL);
    for (int i = 0; i < 2; i++)
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof found, values[i], NULL);

    for (int step = 0; step < STEPS; step++) {
        int *from = values[step % 2], *to = values[1 - step % 2];
        for (int i = 0; i < COUNT; i++) to[i] = from[i ? i - 1 : 0] + from[i + 1 < COUNT ? i + 1 : i];
        clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[1 - step % 2]);
        clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[step % 2]);
        clSetKernelArg(kernel, 2, sizeof count, &count);
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL)) return 1;
    }
    if (clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof found, found, 0, NULL, NULL)) return 1;
    for (int i = 0; i < COUNT; i++) wrong += found[i] != values[0][i];
    printf("%s: %d are wrong\n", name, wrong);
    return wrong != 0;
}
