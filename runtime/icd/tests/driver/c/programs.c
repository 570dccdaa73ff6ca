// Building, linking and launching.

#include "check.h"
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define BUILT(type, program, name) INFO(type, clGetProgramBuildInfo, program, devices[0], name)
#define TEXT(query, ...) \
    ({ \
        static char text_[4096]; \
        OK(query(__VA_ARGS__, sizeof text_, text_, NULL)); \
        text_; \
    })
#define LOG(program) TEXT(clGetProgramBuildInfo, program, devices[0], CL_PROGRAM_BUILD_LOG)

static cl_program from(const char *source) {
    return MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
}

static cl_int build_with(cl_program program, const char *options) {
    return clBuildProgram(program, 0, NULL, options, NULL, NULL);
}

static cl_program compiled(const char *source) {
    cl_program program = from(source);
    OK(clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    return program;
}

// What one work-item of `k` writes to its one argument.
static int result(cl_program program) {
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    cl_mem out = new_ints(1);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    return int_at(queue, out, 0);
}

// The program that its first device's binary gives, on every device.
static cl_program reloaded(cl_program program) {
    cl_uint count = INFO(cl_uint, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
    size_t sizes[count];
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    size_t size = sizes[0];
    unsigned char *bytes = malloc(size);
    const unsigned char *list[count];
    for (cl_uint at = 0; at < count; at++) list[at] = at ? NULL : bytes;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof list, list, NULL));
    for (size_t at = 0; at < size; at += 1 + at / 8) {
        cl_int status, cut = at ? CL_INVALID_BINARY : CL_INVALID_VALUE;
        MAKES(cut, clCreateProgramWithBinary, context, 1, devices, &at, list, NULL);
        bytes[at] ^= 1;
        MAKES(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, devices, &size, list, &status);
        GIVES(CL_INVALID_BINARY, status);
        bytes[at] ^= 1;
    }
    for (cl_uint at = 0; at < count; at++) list[at] = bytes, sizes[at] = size;
    return MAKE(clCreateProgramWithBinary, context, count, devices, sizes, list, NULL);
}

void a_build_log_has_clangs_words_and_the_users_lines(void) {
    set_up();
    cl_program program = from("// caf\xe9\n#warning mind\nkernel void k(global int *x) { *x = N; }");
    GIVES(CL_BUILD_PROGRAM_FAILURE, build_with(program, NULL));
    CHECK(strstr(LOG(program), ":3:37: error: use of undeclared identifier 'N'"));
    GIVES(CL_BUILD_ERROR, BUILT(cl_build_status, program, CL_PROGRAM_BUILD_STATUS));
    MAKES(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
    GIVES(CL_INVALID_BUILD_OPTIONS, build_with(program, "-DN=1 -fplugin=x"));
    CHECK(strstr(LOG(program), "-fplugin=x") && strstr(sentence, "-fplugin=x"));
    GIVES(CL_BUILD_PROGRAM_FAILURE, build_with(program, "-DN=1 -Werror"));
    // The second time, the warning comes from the cache.
    for (int time = 0; time < 2; time++) {
        OK(build_with(program, "-D N=__OPENCL_C_VERSION__"));
        CHECK(strstr(LOG(program), ":2:2: warning: mind"));
        GIVES(120, result(program));
    }
    MAKE(clCreateKernel, program, "k");
    GIVES(CL_INVALID_OPERATION, build_with(program, "-DN=1"));
    program = from("int absent(void); kernel void k(global int *x) { *x = absent(); }");
    GIVES(CL_BUILD_PROGRAM_FAILURE, build_with(program, NULL));
    CHECK(strstr(LOG(program), "\"absent\""));
}

void a_build_needs_nothing_of_its_process(void) {
    set_up();
    signal(SIGCHLD, SIG_IGN);
    // A source with the time in it is never cached.
    cl_program program = from("int absent(void); int unused(void) { return absent(); }\n"
                              "kernel void k(global int *x) { *x = sizeof(__TIME__) + N; }");
    GIVES(CL_BUILD_PROGRAM_FAILURE, build_with(program, NULL));
    OK(build_with(program, "-D \"N=(1 + 2)\""));
    GIVES(12, result(program));
}

// Prints the number in the header, and whether a child process ran.
void build_with_a_header(void) {
    set_up();
    cl_program program = from("#include <n.h>\nkernel void k(global int *x) { *x = N; }");
    OK(build_with(program, "-I \"first folder\" -I\"second folder\""));
    struct rusage children;
    OK(getrusage(RUSAGE_CHILDREN, &children));
    printf("%d %s", result(program), children.ru_maxrss ? "compiled" : "cached");
}

void objects_libraries_and_headers_link_and_outlive_their_binaries(void) {
    set_up();
    const char *names[] = {"deep/a \"b\".h", "../up.h", "../up.h"};
    cl_program headers[] = {from("#include \"../../up.h\"\nint twice(int);"), from("#define N 21"),
                            from("#error the first of a name is the one")};
    cl_program user = from("#include <deep/a \"b\".h>\n"
                           "kernel void k(global const volatile uint *restrict entry) "
                           "__attribute__((vec_type_hint(uint4))) { *(global int *)entry = twice(N); }");
    OK(clCompileProgram(user, 0, NULL, NULL, 3, headers, names, NULL, NULL));
    CHECK(access("../up.h", F_OK) && access("deep", F_OK));

    cl_int code;
    cl_program failed = clLinkProgram(context, 0, NULL, NULL, 1, &user, NULL, NULL, &code);
    GIVES(CL_LINK_PROGRAM_FAILURE, code);
    CHECK(strstr(LOG(failed), "\"twice\""));

    cl_program object = compiled("int twice(int x) { return 2 * x; }");
    MAKES(CL_INVALID_LINKER_OPTIONS, clLinkProgram, context, 0, NULL, "-DN", 1, &object, NULL, NULL);
    cl_program library = MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, &object, NULL, NULL);
    cl_program parts[] = {reloaded(user), reloaded(library)};
    GIVES(CL_PROGRAM_BINARY_TYPE_LIBRARY, BUILT(cl_uint, parts[1], CL_PROGRAM_BINARY_TYPE));
    cl_program whole = reloaded(MAKE(clLinkProgram, context, 0, NULL, NULL, 2, parts, NULL, NULL));
    OK(build_with(whole, NULL));
    GIVES(42, result(whole));

    cl_kernel kernel = MAKE(clCreateKernel, whole, "k");
    CHECK(!strcmp(TEXT(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES), "vec_type_hint(uint4)"));
    CHECK(!strcmp(TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME), "entry"));
    CHECK(!strcmp(TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME), "uint*"));
    size_t size;
    cl_kernel_arg_type_qualifier qualifiers;
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER, 8, &qualifiers, &size));
    CHECK(size == sizeof qualifiers && qualifiers == 7);
}

void a_specialization_constant_takes_a_value_of_its_size(void) {
    set_up();
    // `k(global int *x) { *x = CONSTANT_5; }`, whose default is 1.
    cl_uint il[] = {0x07230203, 0x10000, 0, 9, 0, 0x20011, 4, 0x20011, 6, 0x3000e, 2, 2,
                    0x4000f, 6, 6, 'k', 0x40047, 5, 1, 5, 0x20013, 1, 0x40015, 2, 32, 0,
                    0x40020, 3, 5, 2, 0x40021, 4, 1, 3, 0x40032, 2, 5, 1, 0x50036, 1, 6, 0, 4,
                    0x30037, 3, 7, 0x200f8, 8, 0x3003e, 7, 5, 0x100fd, 0x10038};
    MAKES(CL_INVALID_VALUE, clCreateProgramWithIL, context, il, sizeof il - 4);
    cl_program program = MAKE(clCreateProgramWithIL, context, il, sizeof il);
    cl_long value = -7;
    GIVES(CL_INVALID_SPEC_ID, clSetProgramSpecializationConstant(program, 4, 4, &value));
    GIVES(CL_INVALID_VALUE, clSetProgramSpecializationConstant(program, 5, 8, &value));
    OK(clSetProgramSpecializationConstant(program, 5, 4, &value));
    OK(build_with(program, NULL));
    program = reloaded(program);
    OK(build_with(program, NULL));
    GIVES(-7, result(program));
}

void bad_arguments_and_grids_give_their_codes(void) {
    set_up();
    const char *source = "kernel void k(global int *x, local int *t, int n) { *x = n; }";
    cl_program program = from(source);
    OK(build_with(program, NULL));
    MAKES(CL_INVALID_KERNEL_NAME, clCreateKernel, program, "j");
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    cl_mem x = new_ints(1);
    size_t ten = 10, four = 4, huge = 1 << 30, last = -1;
    int n = 3;
    GIVES(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 3, 4, &n));
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof x, &queue));
    GIVES(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 1, 4, &n));
    GIVES(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 2, 2, &n));
    CHECK(strstr(sentence, "argument 2 of \"k\""));
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    OK(clSetKernelArg(kernel, 1, huge, NULL));
#define LAUNCH(...) clEnqueueNDRangeKernel(queue, kernel, __VA_ARGS__, NO_EVENTS)
    GIVES(CL_INVALID_KERNEL_ARGS, LAUNCH(1, NULL, &ten, NULL));
    OK(clSetKernelArg(kernel, 2, 4, &n));
    GIVES(CL_OUT_OF_RESOURCES, LAUNCH(1, NULL, &ten, NULL));
    OK(clSetKernelArg(kernel, 1, 4, NULL));
    GIVES(CL_INVALID_WORK_DIMENSION, LAUNCH(0, NULL, &ten, NULL));
    GIVES(CL_INVALID_GLOBAL_OFFSET, LAUNCH(1, &last, &ten, NULL));
    GIVES(CL_INVALID_WORK_ITEM_SIZE, LAUNCH(1, NULL, &huge, &huge));
    GIVES(CL_INVALID_WORK_GROUP_SIZE, LAUNCH(1, NULL, &ten, &four));
    OK(LAUNCH(1, NULL, NULL, NULL));
    GIVES(0, int_at(queue, x, 0));
    kernel = MAKE(clCloneKernel, kernel);
    OK(LAUNCH(1, NULL, &ten, NULL));
    GIVES(3, int_at(queue, x, 0));
}

void vectors_may_lie_wherever_the_program_has_them(void) {
    set_up();
    _Alignas(64) int numbers[1 + 16 * 40] = {[1 + 16 * 39 + 15] = 5};
    cl_mem x = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 64 * 40, numbers + 1);
    cl_kernel kernel = build("kernel void k(global int16 *x) { x[get_global_id(0)] += 2; }");
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    OK(LAUNCH(1, NULL, &(size_t){40}, NULL));
    GIVES(7, int_at(queue, x, 16 * 39 + 15));
}

void a_program_keeps_pointers_in_its_variables(void) {
    set_up();
    cl_program program = from("global int *global last;\n"
                              "kernel void k(global int *x) { if (last) *x = *last + 1; last = x; }");
    OK(build_with(program, "-cl-std=CL3.0"));
    GIVES(8, BUILT(size_t, program, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE));
    int numbers[] = {5, 0};
    for (int at = 0; at < 2; at++) {
        cl_kernel kernel = MAKE(clCreateKernel, program, "k");
        OK(clSetKernelArgSVMPointer(kernel, 0, numbers + at));
        OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    }
    OK(clFinish(queue));
    GIVES(6, numbers[1]);
}

void a_sub_device_has_its_parents_build(void) {
    set_up();
    cl_device_id both[] = {devices[0], NULL};
    cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    if (INFO(cl_uint, clGetDeviceInfo, devices[0], CL_DEVICE_PARTITION_MAX_SUB_DEVICES) == 0)
        both[1] = devices[0];
    else
        OK(clCreateSubDevices(devices[0], one, 1, both + 1, NULL));
    context = MAKE(clCreateContext, NULL, 2, both, NULL, NULL);
    queue = MAKE(clCreateCommandQueue, context, both[1], 0);
    cl_program program = from("kernel void k(global int *x) { *x = 9; }");
    OK(clBuildProgram(program, 1, both, NULL, NULL, NULL));
    GIVES(9, result(program));
}

void a_built_in_kernel_runs(void) {
    set_up();
    MAKES(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, context, 1, devices, "sort_u32;no");
    cl_program program = MAKE(clCreateProgramWithBuiltInKernels, context, 1, devices, "gemm_f32;sort_u32");
    cl_kernel kernel = MAKE(clCreateKernel, program, "sort_u32");
    cl_mem keys = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 12, ((int[]){3, 1, 2}));
    OK(clSetKernelArg(kernel, 0, sizeof keys, &keys));
    OK(LAUNCH(1, NULL, &(size_t){3}, NULL));
    for (int at = 0; at < 3; at++)
        GIVES(at + 1, int_at(queue, keys, at));
}
