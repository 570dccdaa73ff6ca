// What the cases share. Each runs in a process of its own, and ends it if a check fails.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(truth) expect(!!(truth), 1, #truth, __FILE__, __LINE__)
#define GIVES(code, call) expect(call, code, #call, __FILE__, __LINE__)
#define OK(call) GIVES(CL_SUCCESS, call)
// For a call whose last argument is the place for its code.
#define MAKES(wanted, call, ...) \
    ({ \
        cl_int code_ = 1; \
        __auto_type made_ = call(__VA_ARGS__, &code_); \
        expect(code_, wanted, #call, __FILE__, __LINE__); \
        CHECK((made_ != NULL) == (code_ == CL_SUCCESS)); \
        made_; \
    })
#define MAKE(...) MAKES(CL_SUCCESS, __VA_ARGS__)
#define INFO(type, query, ...) \
    ({ \
        type value_; \
        OK(query(__VA_ARGS__, sizeof value_, &value_, NULL)); \
        value_; \
    })
#define STATUS(event) INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS)
#define NO_EVENTS 0, NULL, NULL

// The context has all the platform's devices, and the queue is on the first.
extern cl_platform_id platform;
extern cl_device_id devices[8];
extern cl_uint device_count;
extern cl_context context;
extern cl_command_queue queue;
// What the context's callback was last told.
extern char sentence[1024];

void expect(long long got, long long wanted, const char *what, const char *file, int line);
void set_up(void);
cl_command_queue new_queue(int device, cl_command_queue_properties flags);
// A buffer of `count` zeros.
cl_mem new_ints(size_t count);
int int_at(cl_command_queue from, cl_mem buffer, size_t index);
// The kernel `k` of `source`.
cl_kernel build(const char *source);
// Enqueues `x[i] = x[i] * 10 + digit` for each `i` below `count`, after `wait` unless it is null.
cl_event append(cl_command_queue on, cl_mem x, size_t count, int digit, cl_event wait);
