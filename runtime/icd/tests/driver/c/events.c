// Order, failure and callbacks.

#include "check.h"
#include <pthread.h>

void an_out_of_order_queue_has_only_the_order_that_is_asked_for(void) {
    set_up();
    cl_command_queue loose = new_queue(0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem x = new_ints(1);
    cl_event gate = MAKE(clCreateUserEvent, context), marker;
    cl_event held = append(loose, x, 1, 3, gate), first = append(loose, x, 1, 1, NULL);
    OK(clEnqueueMarker(loose, &marker));
    cl_event second = append(loose, x, 1, 2, first);
    OK(clWaitForEvents(1, &second));
    OK(clEnqueueBarrier(loose));
    cl_event last = append(loose, x, 1, 4, NULL);
    CHECK(STATUS(held) == CL_SUBMITTED && STATUS(marker) == CL_SUBMITTED);
    CHECK(STATUS(last) == CL_SUBMITTED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    GIVES(1234, int_at(queue, x, 0));
}

static sem_t called;

static void note_status(cl_event event, cl_int status, void *to) {
    *(cl_int *)to = status;
    sem_post(&called);
}

void a_failed_event_fails_its_waiters_and_runs_their_callbacks(void) {
    set_up();
    sem_init(&called, 0, 0);
    cl_mem x = new_ints(1);
    cl_event gate = MAKE(clCreateUserEvent, context), first = append(queue, x, 1, 1, gate);
    cl_event events[] = {gate, first, append(new_queue(device_count - 1, 0), x, 1, 2, first)};
    cl_int seen[4];
    for (int i = 0; i < 3; i++)
        OK(clSetEventCallback(events[i], CL_COMPLETE, note_status, &seen[i]));
    OK(clSetEventCallback(first, CL_RUNNING, note_status, &seen[3]));
    OK(clSetUserEventStatus(gate, -77));
    GIVES(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    for (int i = 0; i < 4; i++)
        sem_wait(&called);
    CHECK(seen[0] == -77 && seen[1] < 0 && seen[2] < 0 && seen[3] < 0);
    GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &events[2]));
    GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
          clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, seen, 1, &first, NULL));
    append(queue, x, 1, 5, NULL);
    GIVES(5, int_at(queue, x, 0));
}

void a_long_chain_fails_within_the_stack(void) {
    set_up();
    cl_mem x = new_ints(2);
    cl_event gate = MAKE(clCreateUserEvent, context), last;
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    for (int i = 0; i < 50000; i++)
        OK(clEnqueueCopyBuffer(queue, x, x, 0, 4, 4, NO_EVENTS));
    OK(clEnqueueMarker(queue, &last));
    OK(clSetUserEventStatus(gate, -1));
    OK(clFinish(queue));
    CHECK(STATUS(last) < 0);
}

// It runs with RADDLE_CHECK=1.
void a_fault_fails_the_queue_until_the_program_is_told(void) {
    set_up();
    cl_mem x = new_ints(4);
    int value;
    append(queue, x, 5, 1, NULL);
    // Another queue of the device shows that the fault has happened, and tells nobody.
    cl_event later = append(new_queue(0, 0), new_ints(1), 1, 1, NULL);
    OK(clWaitForEvents(1, &later));
    CHECK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, &value, NO_EVENTS) < 0);
    CHECK(strstr(sentence, "argument 0"));
    OK(clFinish(queue));
    append(queue, x, 5, 1, NULL);
    GIVES(CL_OUT_OF_RESOURCES, clFinish(queue));
    OK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, &value, NO_EVENTS));
}

static void go_on(cl_event event, cl_int status, void *x) {
    GIVES(CL_COMPLETE, STATUS(event));
    OK(clReleaseEvent(event));
    append(queue, x, 1, 2, NULL);
    OK(clFinish(queue));
    sem_post(&called);
}

void a_callback_may_call_the_api_and_wait(void) {
    set_up();
    sem_init(&called, 0, 0);
    cl_mem x = new_ints(1);
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clSetEventCallback(append(queue, x, 1, 1, gate), CL_COMPLETE, go_on, x));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&called);
    GIVES(12, int_at(queue, x, 0));
}

void the_times_of_commands_follow_their_order(void) {
    set_up();
    for (int device = 0; device < device_count; device++) {
        cl_command_queue timed = new_queue(device, CL_QUEUE_PROFILING_ENABLE);
        cl_mem x = new_ints(64);
        cl_ulong before, after;
        int value;
        OK(clGetHostTimer(devices[device], &before));
        cl_event events[3] = {append(timed, x, 64, 1, NULL), append(timed, x, 64, 2, NULL)};
        OK(clFinish(timed));
        OK(clEnqueueReadBuffer(timed, x, CL_TRUE, 0, 4, &value, 0, NULL, &events[2]));
        OK(clGetHostTimer(devices[device], &after));
        for (int i = 0; i < 3; i++) {
#define TIME(name) INFO(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_##name)
            CHECK(TIME(QUEUED) <= TIME(SUBMIT) && TIME(SUBMIT) <= TIME(START));
            CHECK(before <= TIME(START) && TIME(START) <= TIME(END) && TIME(END) <= after);
            before = TIME(END);
        }
    }
}

static void *count_up(void *x) {
    cl_kernel kernel = build("kernel void k(global int *x) { ++*x; }");
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    for (int i = 0; i < 500; i++) {
        cl_event event;
        OK(clRetainMemObject(x));
        OK(clEnqueueTask(queue, kernel, 0, NULL, &event));
        if (i % 7 == 0)
            CHECK(int_at(queue, x, 0) > i);
        OK(clReleaseEvent(event));
        OK(clReleaseMemObject(x));
    }
    return NULL;
}

void threads_share_a_queue(void) {
    set_up();
    cl_mem x = new_ints(1);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, count_up, x));
    for (int i = 0; i < 4; i++)
        OK(pthread_join(threads[i], NULL));
    GIVES(2000, int_at(queue, x, 0));
    GIVES(1, INFO(cl_uint, clGetMemObjectInfo, x, CL_MEM_REFERENCE_COUNT));
}

// The extension's header differs from one version to the next, so its types are stated here.
#define EXTENSION(result, name, ...) \
    result (*name)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(platform, #name)

void a_command_buffer_runs_each_time_with_the_arguments_that_it_was_given(void) {
    set_up();
    EXTENSION(void *, clCreateCommandBufferKHR, cl_uint, cl_command_queue *, void *, cl_int *);
    EXTENSION(cl_int, clCommandNDRangeKernelKHR, void *, void *, void *, cl_kernel, cl_uint,
              size_t *, size_t *, size_t *, cl_uint, cl_uint *, cl_uint *, void *);
    EXTENSION(cl_int, clFinalizeCommandBufferKHR, void *);
    EXTENSION(cl_int, clEnqueueCommandBufferKHR, cl_uint, void *, void *, cl_uint, void *, void *);
    cl_kernel kernel = build("kernel void k(global int *x, int digit) { *x = *x * 10 + digit; }");
    cl_mem x = new_ints(1);
    void *commands = MAKE(clCreateCommandBufferKHR, 1, &queue, NULL);
    size_t one = 1;
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    for (int digit = 1; digit <= 2; digit++) {
        OK(clSetKernelArg(kernel, 1, sizeof digit, &digit));
        OK(clCommandNDRangeKernelKHR(commands, NULL, NULL, kernel, 1, NULL, &one, NULL, 0, NULL,
                                     NULL, NULL));
    }
    GIVES(CL_INVALID_OPERATION, clEnqueueCommandBufferKHR(0, NULL, commands, NO_EVENTS));
    OK(clFinalizeCommandBufferKHR(commands));
    OK(clReleaseKernel(kernel));
    OK(clEnqueueCommandBufferKHR(0, NULL, commands, NO_EVENTS));
    cl_event between = append(queue, x, 1, 9, NULL);
    OK(clEnqueueCommandBufferKHR(0, NULL, commands, 1, &between, NULL));
    GIVES(12912, int_at(queue, x, 0));
}
