// Memory objects, on one device and among several.

#include "check.h"

void the_host_works_in_the_programs_own_memory(void) {
    set_up();
    int own[5] = {1, 2, 3, 4, 5};
    cl_mem x = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 16, own + 1);
    own[1] = 8;
    append(queue, x, 4, 0, NULL);
    OK(clFinish(queue));
    CHECK(own[0] == 1 && own[1] == 80 && own[4] == 50);
    CHECK(MAKE(clEnqueueMapBuffer, queue, x, CL_TRUE, CL_MAP_READ, 4, 4, NO_EVENTS) == own + 2);
}

void kernels_follow_pointers_in_shared_virtual_memory(void) {
    set_up();
    struct Link { struct Link *next; int value; } last = {NULL, 7}, pattern = {&last, 1};
    struct Link *first = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *first, 4096);
    CHECK(first && (size_t)first % 4096 == 0);
    cl_kernel kernel = build("struct Link { global struct Link *next; int value; };"
                             "kernel void k(global struct Link *link) {"
                             "    for (; link; link = link->next) link->value *= 3;"
                             "}");
    OK(clSetKernelArgSVMPointer(kernel, 0, first));
    OK(clEnqueueSVMMemFill(queue, first, &pattern, sizeof pattern, sizeof pattern, NO_EVENTS));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, &pattern, first, sizeof pattern, NO_EVENTS));
    OK(clEnqueueSVMFree(queue, 1, (void **)&first, NULL, NULL, NO_EVENTS));
    OK(clFinish(queue));
    CHECK(pattern.value == 3 && last.value == 21);
}

void the_formats_that_are_listed_are_those_that_can_be_made(void) {
    set_up();
    cl_image_format formats[256];
    cl_uint count, made = 0;
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 2, 2};
    OK(clGetSupportedImageFormats(context, 0, shape.image_type, 256, formats, &count));
    CHECK(count > 0 && count <= 256);
    for (cl_uint at = 0; at < count; at++)
        MAKE(clCreateImage, context, 0, &formats[at], &shape, NULL);
    for (cl_uint order = CL_R; order <= CL_ABGR; order++)
        for (cl_uint type = CL_SNORM_INT8; type <= CL_UNORM_INT_101010_2; type++)
            made += !!clCreateImage(context, 0, &(cl_image_format){order, type}, &shape, NULL, NULL);
    GIVES(count, made);
    cl_image_format padded = {CL_sRGBx, CL_UNORM_INT8};
    MAKES(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage, context, 0, &padded, &shape, NULL);
}

void an_image_in_a_buffer_shares_its_bytes(void) {
    set_up();
    cl_mem buffer = new_ints(12), sum = new_ints(1);
    cl_image_format format = {CL_R, CL_SIGNED_INT32};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 3, 3, .image_row_pitch = 16, .buffer = buffer};
    cl_mem image = MAKE(clCreateImage, context, 0, &format, &shape, NULL);
    size_t origin[] = {1, 1, 0}, region[] = {2, 2, 1}, pitch;
    int color[] = {5, 0, 0, 0};
    OK(clEnqueueFillImage(queue, image, color, origin, region, NO_EVENTS));
    append(queue, buffer, 12, 1, NULL);
    int *texels = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin,
                       region, &pitch, NULL, NO_EVENTS);
    CHECK(pitch == 16 && texels[0] == 51 && texels[5] == 51);
    texels[5] = 100;
    OK(clEnqueueUnmapMemObject(queue, image, texels, NO_EVENTS));

    cl_kernel kernel = build("kernel void k(read_only image2d_t i, sampler_t s, global int *sum) {"
                             "    *sum = read_imagei(i, s, (int2)(-4, 0)).x"
                             "         + read_imagei(i, s, (int2)(9, 9)).x;"
                             "}");
    cl_sampler edge = MAKE(clCreateSampler, context, 0, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
    OK(clSetKernelArg(kernel, 0, sizeof image, &image));
    OK(clSetKernelArg(kernel, 1, sizeof edge, &edge));
    OK(clSetKernelArg(kernel, 2, sizeof sum, &sum));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    GIVES(101, int_at(queue, sum, 0));
}

enum { STEP = 32, COUNT = 8 * STEP };

static cl_mem part_of(cl_mem whole, size_t first, size_t count) {
    cl_buffer_region region = {first * 4, count * 4};
    return MAKE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

// Random commands on overlapping sub-buffers, each on any device and after the one before it.
void devices_see_each_others_writes(void) {
    set_up();
    cl_command_queue queues[8];
    for (int i = 0; i < device_count; i++)
        queues[i] = new_queue(i, 0);
    static _Alignas(128) unsigned own[COUNT];
    unsigned model[COUNT], read[COUNT];
    for (int i = 0; i < COUNT; i++)
        own[i] = model[i] = i;
    cl_mem whole = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof own, own);
    cl_event last = MAKE(clCreateUserEvent, context);
    OK(clSetUserEventStatus(last, CL_COMPLETE));
    srand(1);
    for (unsigned turn = 0; turn < 400; turn++) {
        size_t first = rand() % 8 * STEP, count = 1 + rand() % (COUNT - first), size = count * 4;
        cl_mem part = part_of(whole, first, count);
        cl_command_queue on = queues[rand() % device_count];
        cl_event wait = last;
        unsigned *expected = model + first;
        switch (rand() % 6) {
        case 0:
            last = append(on, part, count, turn, wait);
            for (int i = 0; i < count; i++)
                expected[i] = expected[i] * 10 + turn;
            break;
        case 1:
            OK(clEnqueueFillBuffer(on, part, &turn, 4, 0, size, 1, &wait, &last));
            for (int i = 0; i < count; i++)
                expected[i] = turn;
            break;
        case 2:
            OK(clEnqueueCopyBuffer(on, part, whole, 0, (first + (count + 1) / 2) * 4, count / 2 * 4,
                                   1, &wait, &last));
            memcpy(expected + (count + 1) / 2, expected, count / 2 * 4);
            break;
        case 3:
            OK(clEnqueueMigrateMemObjects(on, 1, &part, rand() % 2, 1, &wait, &last));
            break;
        case 4:
            OK(clEnqueueReadBuffer(on, part, CL_TRUE, 0, size, read, 1, &wait, NULL));
            GIVES(turn, memcmp(read, expected, size) ? -1 : turn);
            break;
        default:
            CHECK(own + first == MAKE(clEnqueueMapBuffer, on, part, CL_TRUE,
                                      CL_MAP_READ | CL_MAP_WRITE, 0, size, 1, &wait, NULL));
            GIVES(turn, memcmp(own + first, expected, size) ? -1 : turn);
            own[first + count / 2] = expected[count / 2] = ~turn;
            on = queues[rand() % device_count];
            OK(clEnqueueUnmapMemObject(on, part, own + first, 0, NULL, &last));
        }
        OK(clReleaseMemObject(part));
    }
    // OpenCL lets a program change its own memory, and then write the buffer from there.
    last = append(queue, whole, COUNT, 0, last);
    OK(clWaitForEvents(1, &last));
    for (int i = 0; i < COUNT; i++)
        model[i] = i < STEP ? (own[i] = 5) : model[i] * 10;
    OK(clEnqueueWriteBuffer(queues[device_count - 1], whole, CL_TRUE, 0, STEP * 4, own, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, sizeof read, read, NO_EVENTS));
    CHECK(!memcmp(read, model, sizeof model));
}

// The commands are enqueued in one order and run in the other, each on a part of its own.
void devices_write_parts_of_a_buffer_at_once(void) {
    set_up();
    CHECK(device_count > 1);
    cl_mem whole = new_ints(COUNT);
    cl_event gate = MAKE(clCreateUserEvent, context), parts[8];
    for (int i = 0; i < device_count; i++)
        parts[i] = append(new_queue(i, 0), part_of(whole, i * STEP, STEP), STEP, i + 1, gate);
    cl_event first = append(new_queue(device_count - 1, 0), whole, COUNT, 9, NULL);
    OK(clWaitForEvents(1, &first));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(device_count, parts));
    for (int i = 0; i < device_count; i++)
        GIVES(91 + i, int_at(queue, whole, i * STEP + 5));
    GIVES(9, int_at(queue, whole, COUNT - 1));
}
