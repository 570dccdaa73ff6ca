/* A whole target in C: a device that runs no SPIR-V, and has two built-in kernels.
 *
 *     cc -shared -fPIC -pthread -I spec spec/examples/sorter.c -o libsorter.so
 *     raddle conformance --library libsorter.so
 *
 * A handle is its object's address. One thread runs dispatches as they came, which satisfies every
 * wait, so semaphores need only remember failures.
 */

#include <pthread.h>
#include <stdlib.h>

#include "raddle_target.h"

#define OBJECT(type, handle) ((type *)(uintptr_t)(handle))

static uint32_t give_handle(const raddle_reply *reply, const void *object) {
    uint64_t handle = (uintptr_t)object;
    if (!object) return raddle_say(reply, RADDLE_ERROR_OUT_OF_MEMORY, "the sorter has no more room");
    return raddle_give(reply, &handle, sizeof handle);
}

/* Each object is one allocation. */
static uint32_t destroy(const void *target, uint64_t handle, const raddle_reply *reply) {
    free(OBJECT(void, handle));
    return RADDLE_SUCCESS;
}

/* The device */

static uint32_t open_target(const raddle_reply *reply) {
    /* The state is static, so `target` may stay null. */
    return RADDLE_SUCCESS;
}

static uint32_t device_count(const void *target, const raddle_reply *reply) {
    uint32_t count = 1;
    return raddle_give(reply, &count, sizeof count);
}

static uint32_t device_info(const void *target, uint32_t device, const raddle_reply *reply) {
    static const raddle_device_info info = {
        .name = "Sorter",
        .vendor = "Raddle",
        .kind = RADDLE_DEVICE_OTHER,
        .compute_units = 1,
        .capabilities = RADDLE_CAPABILITY_BUILTINS | RADDLE_CAPABILITY_CALLBACKS,
        .memory_bytes = 1 << 30,
        .max_buffer_bytes = 1 << 30,
        .max_group_size = 1,
    };
    return raddle_give(reply, &info, sizeof info);
}

static uint32_t create_buffer(const void *target, uint32_t device, uint64_t size, uint32_t kind,
                              const raddle_reply *reply) {
    void *bytes = aligned_alloc(128, (size + 127) / 128 * 128);
    return give_handle(reply, bytes ? memset(bytes, 0, size) : NULL);
}

static uint8_t *address(raddle_region region) {
    return OBJECT(uint8_t, region.buffer) + region.offset;
}

/* Kernels, each of which works on the rows of one buffer */

static int compare(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort(uint32_t *keys, size_t count) {
    qsort(keys, count, sizeof *keys, compare);
}

static void reverse(uint32_t *keys, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t key = keys[i];
        keys[i] = keys[count - 1 - i];
        keys[count - 1 - i] = key;
    }
}

typedef struct { void (*run)(uint32_t *keys, size_t count); } Kernel;

static uint32_t builtins(const void *target, uint32_t device, const raddle_reply *reply) {
    return raddle_say(reply, RADDLE_SUCCESS,
                      "sort_u32(global uint *keys)\n"
                      "reverse_u32(global uint *keys)\n");
}

static uint32_t create_kernel(const void *target, uint32_t device, raddle_module_handle module,
                              raddle_byte_list name, const raddle_reply *reply) {
    bool sorts = name.count == strlen("sort_u32") && !memcmp(name.first, "sort_u32", name.count);
    Kernel *kernel = malloc(sizeof *kernel);
    if (kernel) kernel->run = sorts ? sort : reverse;
    return give_handle(reply, kernel);
}

/* Command buffers: the count, the commands, and then copies of the lists that they point to */

typedef struct { size_t count; raddle_command commands[]; } Commands;

static size_t lent_bytes(const raddle_command *command) {
    if (command->tag == RADDLE_COMMAND_FILL) return command->fill.pattern.count;
    return command->tag == RADDLE_COMMAND_LAUNCH ? sizeof(raddle_argument) : 0;
}

static size_t padded(size_t size) {
    return (size + 7) / 8 * 8;
}

static uint32_t create_commands(const void *target, uint32_t device, raddle_command_list list,
                                const raddle_reply *reply) {
    size_t size = sizeof(Commands) + list.count * sizeof(raddle_command);
    for (size_t i = 0; i < list.count; i++) size += padded(lent_bytes(&list.first[i]));
    Commands *made = malloc(size);
    if (!made) return give_handle(reply, NULL);

    uint8_t *room = (uint8_t *)(made->commands + list.count);
    for (made->count = 0; made->count < list.count; made->count++) {
        raddle_command command = list.first[made->count];
        size_t bytes = lent_bytes(&command);
        if (command.tag == RADDLE_COMMAND_FILL)
            command.fill.pattern.first = memcpy(room, command.fill.pattern.first, bytes);
        if (command.tag == RADDLE_COMMAND_LAUNCH)
            command.launch.arguments.first = memcpy(room, command.launch.arguments.first, bytes);
        made->commands[made->count] = command;
        room += padded(bytes);
    }
    return give_handle(reply, made);
}

typedef struct { uint32_t status; const char *message; } Outcome;

static const Outcome SUCCESS = {RADDLE_SUCCESS, ""};

static Outcome run_launch(const raddle_launch *launch) {
    const raddle_argument *keys = launch->arguments.first;
    const uint64_t *global = launch->grid.global, count = global[0] * global[1] * global[2];
    if (keys->tag != RADDLE_ARGUMENT_BUFFER || count > keys->buffer.size / sizeof(uint32_t))
        return (Outcome){RADDLE_ERROR_FAULT, "the buffer has fewer keys than the global size"};
    for (uint64_t row = 0; row < count; row += global[0])
        OBJECT(Kernel, launch->kernel)->run((uint32_t *)address(keys->buffer) + row, global[0]);
    return SUCCESS;
}

static Outcome run_command(const raddle_command *c) {
    switch (c->tag) {
    case RADDLE_COMMAND_READ:
        memcpy(c->read.destination, address(c->read.source), c->read.source.size);
        return SUCCESS;
    case RADDLE_COMMAND_WRITE:
        memcpy(address(c->write.destination), c->write.source, c->write.destination.size);
        return SUCCESS;
    case RADDLE_COMMAND_COPY:
        memcpy(address(c->copy.destination), address(c->copy.source), c->copy.source.size);
        return SUCCESS;
    case RADDLE_COMMAND_FILL:
        for (uint64_t at = 0; at < c->fill.destination.size; at += c->fill.pattern.count)
            memcpy(address(c->fill.destination) + at, c->fill.pattern.first, c->fill.pattern.count);
        return SUCCESS;
    case RADDLE_COMMAND_LAUNCH:
        return run_launch(&c->launch);
    case RADDLE_COMMAND_CALLBACK:
        if (c->callback.call(c->callback.context)) return SUCCESS;
        return (Outcome){RADDLE_ERROR_CALLBACK, "a callback failed"};
    default:
        return (Outcome){RADDLE_ERROR_UNSUPPORTED, "the sorter does not know this command"};
    }
}

/* Semaphores, which only the queue's thread touches */

typedef struct { uint64_t value; Outcome failure; } Semaphore;

static uint32_t create_semaphore(const void *target, uint32_t device, const raddle_reply *reply) {
    return give_handle(reply, calloc(1, sizeof(Semaphore)));
}

/* The queue */

typedef struct Dispatch {
    struct Dispatch *next;
    const Commands *commands;
    raddle_completion done;
    size_t waits, signals;
    raddle_point points[]; /* the waits, then the signals */
} Dispatch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static Dispatch *head, **tail = &head;
static bool started;

static void finish(raddle_completion done, Outcome outcome) {
    raddle_byte_list message = {(const uint8_t *)outcome.message, strlen(outcome.message)};
    done.call(done.context, outcome.status, message);
}

static Outcome run_dispatch(const Dispatch *work) {
    Outcome outcome = SUCCESS;
    for (size_t i = 0; i < work->waits && !outcome.status; i++) {
        const Semaphore *semaphore = OBJECT(Semaphore, work->points[i].semaphore);
        if (semaphore->value < work->points[i].value) outcome = semaphore->failure;
    }
    for (size_t i = 0; i < work->commands->count && !outcome.status; i++)
        outcome = run_command(&work->commands->commands[i]);
    for (size_t i = work->waits; i < work->waits + work->signals; i++) {
        Semaphore *semaphore = OBJECT(Semaphore, work->points[i].semaphore);
        if (semaphore->failure.status) continue;
        if (outcome.status) semaphore->failure = outcome;
        else if (semaphore->value < work->points[i].value) semaphore->value = work->points[i].value;
    }
    return outcome;
}

static void *serve(void *unused) {
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!head) pthread_cond_wait(&arrived, &lock);
        Dispatch *work = head;
        if (!(head = work->next)) tail = &head;
        pthread_mutex_unlock(&lock);
        finish(work->done, run_dispatch(work));
        free(work);
    }
    return NULL;
}

/* Says whether the queue's thread is there to take the work. */
static bool push(Dispatch *work) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    bool taken = started = started || pthread_create(&thread, NULL, serve, NULL) == 0;
    if (taken) {
        *tail = work;
        tail = &work->next;
        pthread_cond_signal(&arrived);
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

static uint32_t dispatch(const void *target, uint32_t device, raddle_commands_handle commands,
                         raddle_point_list waits, raddle_point_list signals,
                         raddle_completion done, const raddle_reply *reply) {
    const Outcome lost = {RADDLE_ERROR_DEVICE_LOST, "the sorter cannot queue any more work"};
    Dispatch *work = malloc(sizeof *work + (waits.count + signals.count) * sizeof(raddle_point));
    if (work) {
        *work = (Dispatch){NULL, OBJECT(Commands, commands), done, waits.count, signals.count};
        for (size_t i = 0; i < waits.count; i++) work->points[i] = waits.first[i];
        for (size_t i = 0; i < signals.count; i++) work->points[waits.count + i] = signals.first[i];
        if (push(work)) return RADDLE_SUCCESS;
    }
    free(work);
    finish(done, lost);
    return raddle_say(reply, lost.status, lost.message);
}

const raddle_table *sorter_raddle_target(void) {
    static const raddle_table table = {
        .version = RADDLE_ABI_VERSION,
        .size = sizeof(raddle_table),
        .name = {(const uint8_t *)"sorter", sizeof "sorter" - 1},
        .open = open_target,
        .calls = {
            .device_count = device_count,
            .device_info = device_info,
            .create_buffer = create_buffer,
            .destroy_buffer = destroy,
            .create_semaphore = create_semaphore,
            .destroy_semaphore = destroy,
            .create_commands = create_commands,
            .destroy_commands = destroy,
            .dispatch = dispatch,
            .builtins = builtins,
            .create_kernel = create_kernel,
            .destroy_kernel = destroy,
        },
    };
    return &table;
}
