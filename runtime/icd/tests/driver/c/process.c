// Living in someone else's process.

#include "check.h"
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// Counts the process's threads that are in one of these states.
static int threads(const char *states) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], state;
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = task->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (file) {
            count += fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && strchr(states, state);
            fclose(file);
        }
    }
    closedir(tasks);
    return count;
}

// One that is large enough to be shared among threads.
static void launch(void) {
    cl_mem x = new_ints(1 << 20);
    append(queue, x, 1 << 20, 3, NULL);
    GIVES(3, int_at(queue, x, (1 << 20) - 1));
}

void no_thread_starts_before_a_launch_and_all_sleep_after_it(void) {
    set_up();
    GIVES(0, int_at(queue, new_ints(1), 0));
    GIVES(1, threads("RSD"));
    launch();
    CHECK(threads("RSD") > 1);
    while (threads("R") > 1)
        usleep(1000);
}

void no_signal_handler_is_installed(void) {
    struct sigaction before[32] = {0}, after[32] = {0};
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    set_up();
    launch();
    for (int number = 1; number < 32; number++) {
        sigaction(number, NULL, &after[number]);
        GIVES(number, before[number].sa_handler == after[number].sa_handler ? number : 0);
    }
}

static void in_child(void (*run)(void)) {
    int status;
    pid_t child = fork();
    if (!child) {
        alarm(600);
        run();
        exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child);
    GIVES(0, status);
}

static void be_refused(void) {
    GIVES(CL_OUT_OF_RESOURCES, clFinish(queue));
    CHECK(strstr(sentence, "fork before the first launch"));
    MAKES(CL_OUT_OF_RESOURCES, clCreateBuffer, context, 0, 4, NULL);
    MAKES(CL_OUT_OF_RESOURCES, clCreateContextFromType, NULL, CL_DEVICE_TYPE_ALL, NULL, NULL);
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

void a_fork_works_before_the_first_launch_and_is_refused_after_it(void) {
    set_up();
    in_child(launch);
    launch();
    in_child(be_refused);
    launch();
}

void exit_is_safe_with_work_in_flight(void) {
    set_up();
    cl_kernel spin = build("kernel void k(volatile global int *x) { for (*x = 1; *x;) {} }");
    static volatile int running;
    cl_mem x = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4, (void *)&running);
    OK(clSetKernelArg(spin, 0, sizeof x, &x));
    OK(clEnqueueTask(queue, spin, NO_EVENTS));
    append(queue, x, 1, 1, MAKE(clCreateUserEvent, context));
    while (!running)
        usleep(1000);
}

// The process's number keeps the kernel out of the cache.
static cl_kernel uncached(int turn, cl_mem x) {
    char source[100];
    sprintf(source, "kernel void k(global int *x) { *x = %d + %d; }", getpid(), turn);
    cl_kernel kernel = build(source);
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    return kernel;
}

static sem_t compiled;

static void *keep_compiling(void *x) {
    for (int turn = 0; turn < 1000; turn++) {
        cl_kernel kernel = uncached(turn, x);
        sem_post(&compiled);
        OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    }
    return NULL;
}

static useconds_t delay;

static void *launch_once(void *kernel) {
    clEnqueueTask(queue, kernel, NO_EVENTS);
    clFinish(queue);
    return NULL;
}

static void begin_a_compile(void) {
    set_up();
    pthread_t thread;
    OK(pthread_create(&thread, NULL, launch_once, uncached(0, new_ints(1))));
    usleep(delay);
}

// LLVM adds handlers of its own as it loads, and as it first compiles.
void exit_is_safe_during_the_first_compile(void) {
    for (delay = 1000; delay < 100000; delay += delay / 2)
        in_child(begin_a_compile);
}

void exit_is_safe_while_another_thread_compiles(void) {
    set_up();
    pthread_t thread;
    sem_init(&compiled, 0, 0);
    OK(pthread_create(&thread, NULL, keep_compiling, new_ints(1)));
    sem_wait(&compiled);
    sem_wait(&compiled);
}

void another_llvms_global_symbols_do_not_stand_in_for_ours(void) {
    CHECK(dlopen("./other_llvm.so", RTLD_NOW | RTLD_GLOBAL));
    set_up();
    cl_mem x = new_ints(1);
    OK(clEnqueueTask(queue, uncached(0, x), NO_EVENTS));
    GIVES(getpid(), int_at(queue, x, 0));
}

static void nothing(cl_event event, cl_int status, void *data) {}

// Makes, uses and releases one of each kind of object but programs.
static void cycle(cl_program program) {
    cl_context other = MAKE(clCreateContext, NULL, 1, devices, NULL, NULL);
    cl_command_queue on = new_queue(0, CL_QUEUE_PROFILING_ENABLE);
    cl_mem x = new_ints(64);
    cl_buffer_region half = {128, 128};
    cl_mem part = MAKE(clCreateSubBuffer, x, 0, CL_BUFFER_CREATE_TYPE_REGION, &half);
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_mem image = MAKE(clCreateImage, context, 0, &format,
                        &(cl_image_desc){CL_MEM_OBJECT_IMAGE1D, 8}, NULL);
    cl_sampler sampler = MAKE(clCreateSamplerWithProperties, context, NULL);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    cl_event gate = MAKE(clCreateUserEvent, context), done;
    OK(clSetKernelArg(kernel, 0, sizeof part, &part));
    OK(clEnqueueTask(on, kernel, 1, &gate, &done));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    GIVES(1, int_at(on, x, 32));
    OK(clSetEventCallback(done, CL_COMPLETE, nothing, NULL));
    // The queue that stays must not keep its commands either.
    OK(clEnqueueFillImage(queue, image, (float[4]){0}, (size_t[3]){0}, (size_t[]){8, 1, 1},
                          NO_EVENTS));
    clSVMFree(context, clSVMAlloc(context, 0, 64, 0));
    OK(clReleaseEvent(gate) | clReleaseEvent(done) | clReleaseKernel(kernel) |
       clReleaseSampler(sampler) | clReleaseMemObject(image) | clReleaseMemObject(part) |
       clReleaseMemObject(x) | clReleaseCommandQueue(on) | clReleaseContext(other));
}

// Builds a program, which the cache has, runs it and releases it.
static void program_cycle(cl_program unused) {
    cl_kernel kernel = build("kernel void k(global int *x) { *x = 2; }");
    cl_mem x = new_ints(1);
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    GIVES(2, int_at(queue, x, 0));
    OK(clReleaseKernel(kernel) | clReleaseMemObject(x));
}

struct Use {
    // Machine code is mapped, and so is no part of the heap.
    size_t heap, resident;
};

static struct Use use_after(void (*run)(cl_program), cl_program program, int cycles) {
    while (cycles--)
        run(program);
    OK(clFinish(queue));
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    GIVES(1, fscanf(file, "%*u %zu", &pages));
    fclose(file);
    struct mallinfo2 heap = mallinfo2();
    return (struct Use){heap.uordblks + heap.hblkhd, pages * getpagesize()};
}

static void stay_flat(void (*run)(cl_program), int cycles) {
    set_up();
    cl_kernel kernel = build("kernel void k(global int *x) { *x = 1; }");
    cl_program program = INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    struct Use before = use_after(run, program, 1000), after = use_after(run, program, cycles);
    printf("Over %d cycles, the heap went from %zu bytes to %zu, and resident memory from %zu to "
           "%zu.\n",
           cycles, before.heap, after.heap, before.resident, after.resident);
    // The least block that could leak has 32 bytes, and the least mapping a page.
    CHECK(after.heap < before.heap + 10000 * 16);
    CHECK(after.resident < before.resident + (4 << 20));
}

void memory_stays_flat(void) {
    stay_flat(cycle, 10000);
}

void memory_stays_flat_as_programs_come_and_go(void) {
    stay_flat(program_cycle, 3000);
}

void memory_stays_flat_for_a_million_cycles(void) {
    stay_flat(cycle, 1000000);
}

// Prints the name of each platform.
void other_drivers_work_beside_it(void) {
    cl_platform_id platforms[8];
    cl_uint count;
    OK(clGetPlatformIDs(8, platforms, &count));
    CHECK(count >= 2 && count <= 8);
    cl_command_queue queues[8];
    cl_mem buffers[8];
    int ours = -1;
    // The second round compiles with every driver's compiler loaded.
    for (int turn = 0; turn < 2 * count; turn++) {
        int i = turn % count;
        char name[100];
        OK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        ours = strcmp(name, "Raddle") ? ours : i;
        if (turn == i)
            puts(name);
        OK(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_DEFAULT, 1, devices, NULL));
        context = MAKE(clCreateContext, NULL, 1, devices, NULL, NULL);
        queues[i] = new_queue(0, 0), buffers[i] = new_ints(1);
        OK(clEnqueueTask(queues[i], uncached(turn, buffers[i]), NO_EVENTS));
        cl_kernel kernel = build("kernel void k(global int *x) { *x += (int)(99.5f + cos(*x * 0.f)); }");
        OK(clSetKernelArg(kernel, 0, sizeof buffers[i], &buffers[i]));
        OK(clEnqueueTask(queues[i], kernel, NO_EVENTS));
    }
    for (int i = 0; i < count; i++)
        GIVES(getpid() + count + i + 100, int_at(queues[i], buffers[i], 0));
    CHECK(ours >= 0);
    GIVES(CL_INVALID_MEM_OBJECT,
          clEnqueueCopyBuffer(queues[ours], buffers[!ours], buffers[ours], 0, 0, 4, NO_EVENTS));
}
