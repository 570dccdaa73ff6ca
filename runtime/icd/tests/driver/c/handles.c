// Bad handles and bad arguments, and the lives of objects.

#include "check.h"

void null_released_and_wrong_handles_are_refused(void) {
    set_up();
    cl_mem live = new_ints(4), released = new_ints(4);
    OK(clReleaseMemObject(released));
    void *bad[] = {NULL, released, queue, &live, (char *)live + 8, (void *)1};
    for (int i = 0; i < 6; i++) {
        GIVES(CL_INVALID_MEM_OBJECT, clEnqueueCopyBuffer(queue, live, bad[i], 0, 0, 4, NO_EVENTS));
        GIVES(CL_INVALID_EVENT_WAIT_LIST,
              clEnqueueMarkerWithWaitList(queue, 1, (cl_event *)&bad[i], NULL));
        MAKES(CL_INVALID_DEVICE, clCreateCommandQueue, context, bad[i], 0);
    }
    // The loader itself reads a call's first handle.
    GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(released));
    GIVES(CL_INVALID_MEM_OBJECT, clRetainMemObject(released));
    GIVES(CL_INVALID_COMMAND_QUEUE, clFinish((cl_command_queue)live));
    GIVES(CL_INVALID_CONTEXT, clReleaseContext((cl_context)platform));
    GIVES(CL_INVALID_EVENT, clWaitForEvents(1, (cl_event *)&live));
    GIVES(CL_INVALID_KERNEL, clReleaseKernel((cl_kernel)live));
    GIVES(CL_INVALID_SAMPLER, clRetainSampler((cl_sampler)devices[0]));
    CHECK(int_at(queue, live, 3) == 0);
}

void the_contexts_callback_is_told_why(void) {
    set_up();
    cl_mem buffer = new_ints(4);
    char bytes[16];
    GIVES(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer, CL_TRUE, 8, 16, bytes, NO_EVENTS));
    CHECK(!strcmp(sentence, "clEnqueueReadBuffer: 16 bytes from 8 on do not lie in a buffer of 16"));
    OK(clReleaseMemObject(buffer));
    GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, buffer, 1, 0, 4, bytes, NO_EVENTS));
    CHECK(strstr(sentence, "has been released"));
    MAKES(CL_INVALID_OPERATION, clCreatePipe, context, 0, 4, 4, NULL);
    CHECK(!strcmp(sentence, "clCreatePipe: Raddle has no pipes"));
}

void bad_sizes_and_flags_give_their_codes(void) {
    set_up();
    const size_t most = -1, zero[] = {0, 0, 0}, huge[] = {most, most, most}, one[] = {1, 1, 1};
    cl_mem buffer = new_ints(256);
    char bytes[16];
    MAKES(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
    MAKES(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, most, NULL);
    MAKES(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4, NULL);
    MAKES(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL);
    cl_buffer_region crooked = {4, 4}, wrapping = {128, most};
    cl_buffer_create_type type = CL_BUFFER_CREATE_TYPE_REGION;
    MAKES(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, buffer, 0, type, &crooked);
    MAKES(CL_INVALID_VALUE, clCreateSubBuffer, buffer, 0, type, &wrapping);
    GIVES(CL_INVALID_VALUE, clEnqueueWriteBuffer(queue, buffer, 1, most, 2, bytes, NO_EVENTS));
    GIVES(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 8, NO_EVENTS));
    GIVES(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, bytes, 3, 0, 12, NO_EVENTS));
    GIVES(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, bytes, NO_EVENTS));
    const size_t *boxes[][3] = {{huge, zero, one}, {zero, huge, one}, {zero, zero, huge},
                                {zero, zero, zero}, {NULL, zero, one}};
    for (int i = 0; i < 5; i++)
        GIVES(CL_INVALID_VALUE, clEnqueueReadBufferRect(queue, buffer, 1, boxes[i][0], boxes[i][1],
                                                        boxes[i][2], 0, 0, 0, 0, bytes, NO_EVENTS));

    cl_image_format format = {CL_RGBA, CL_FLOAT}, nonsense = {CL_RGB, CL_FLOAT};
    cl_image_desc wide = {CL_MEM_OBJECT_IMAGE2D, most, 1}, small = {CL_MEM_OBJECT_IMAGE2D, 2, 2};
    cl_image_desc pitched = {CL_MEM_OBJECT_IMAGE2D, 2, 2, .image_row_pitch = most - 15};
    MAKES(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, &format, &wide, NULL);
    MAKES(CL_INVALID_IMAGE_SIZE, clCreateImage, context, CL_MEM_USE_HOST_PTR, &format, &pitched,
          bytes);
    MAKES(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0, &nonsense, &small, NULL);
    cl_mem image = MAKE(clCreateImage, context, 0, &format, &small, NULL);
    GIVES(CL_INVALID_VALUE, clEnqueueReadImage(queue, image, 1, huge, one, 0, 0, bytes, NO_EVENTS));
    GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, image, 1, 0, 4, bytes, NO_EVENTS));
    CHECK(!clSVMAlloc(context, 0, most, 0) && !clSVMAlloc(context, 0, 4, 3));
}

static char ended[8];

static void note_end(cl_mem memory, void *letter) {
    strcat(ended, letter);
}

void objects_outlive_the_work_that_uses_them(void) {
    set_up();
    static _Alignas(128) int own[64];
    cl_mem whole = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof own, own);
    cl_buffer_region half = {128, 128};
    cl_mem part = MAKE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &half);
    OK(clSetMemObjectDestructorCallback(whole, note_end, "c"));
    OK(clSetMemObjectDestructorCallback(part, note_end, "b"));
    OK(clSetMemObjectDestructorCallback(part, note_end, "a"));
    cl_event gate = MAKE(clCreateUserEvent, context), done = append(queue, part, 32, 7, gate);
    OK(clReleaseMemObject(whole));
    OK(clReleaseMemObject(part));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(part));
    CHECK(!strcmp(ended, ""));

    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &done));
    CHECK(own[31] == 0 && own[32] == 7 && own[63] == 7);
    CHECK(!strcmp(ended, "abc"));
    CHECK(INFO(cl_command_queue, clGetEventInfo, done, CL_EVENT_COMMAND_QUEUE) == queue);
    OK(clFinish(queue));
}

void a_repeated_launch_follows_each_change_and_keeps_nothing_released(void) {
    set_up();
    cl_kernel kernel = build("kernel void k(global int *x, int n) { x[get_global_id(0)] += n; }");
    cl_mem x = new_ints(4);
    OK(clSetMemObjectDestructorCallback(x, note_end, "x"));
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    struct { int n; size_t offset, size; } turns[] = {{1, 0, 1}, {0, 0, 2}, {0, 1, 2}, {10, 1, 2}};
    for (int turn = 0; turn < 4; turn++) {
        if (turns[turn].n) OK(clSetKernelArg(kernel, 1, sizeof(int), &turns[turn].n));
        for (int again = 0; again < 4; again++)
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, &turns[turn].offset, &turns[turn].size, NULL, NO_EVENTS));
    }
    CHECK(int_at(queue, x, 0) == 8 && int_at(queue, x, 1) == 48 && int_at(queue, x, 2) == 44);
    OK(clFinish(queue));
    OK(clReleaseMemObject(x));
    CHECK(!strcmp(ended, "x"));
    GIVES(CL_INVALID_KERNEL_ARGS,
          clEnqueueNDRangeKernel(queue, kernel, 1, &turns[3].offset, &turns[3].size, NULL, NO_EVENTS));
}
