/* The ABI of a Raddle target, version 1. The pages beside this file say what each part means. */

#ifndef RADDLE_TARGET_H
#define RADDLE_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RADDLE_ABI_VERSION 1

/* Statuses */
enum {
    RADDLE_SUCCESS = 0,
    RADDLE_ERROR_OTHER = 1,
    RADDLE_ERROR_UNSUPPORTED = 2,
    RADDLE_ERROR_OUT_OF_MEMORY = 3,
    RADDLE_ERROR_COMPILE = 4,
    RADDLE_ERROR_FAULT = 5,
    RADDLE_ERROR_DEVICE_LOST = 6,
    RADDLE_ERROR_CONFIGURATION = 7,
    RADDLE_ERROR_NOT_OFFERED = 8,
    RADDLE_ERROR_CALLBACK = 9,
    RADDLE_ERROR_CANCELLED = 10
};

/* Handles, which are never 0 */
typedef uint64_t raddle_buffer_handle;
typedef uint64_t raddle_image_handle;
typedef uint64_t raddle_module_handle;
typedef uint64_t raddle_kernel_handle;
typedef uint64_t raddle_commands_handle;
typedef uint64_t raddle_semaphore_handle;

/* Bytes, or UTF-8 with no zero at its end. An empty list may have a null pointer. */
typedef struct { const uint8_t *first; size_t count; } raddle_byte_list;

/* Devices */

enum { RADDLE_DEVICE_OTHER = 0, RADDLE_DEVICE_CPU = 1, RADDLE_DEVICE_GPU = 2 };

#define RADDLE_CAPABILITY_SPIRV (UINT64_C(1) << 0)
#define RADDLE_CAPABILITY_CHECKED (UINT64_C(1) << 1)
#define RADDLE_CAPABILITY_GROUP_RANGES (UINT64_C(1) << 2)
#define RADDLE_CAPABILITY_HOST_VISIBLE (UINT64_C(1) << 3)
#define RADDLE_CAPABILITY_UNIFIED_MEMORY (UINT64_C(1) << 4)
#define RADDLE_CAPABILITY_WRAPPING (UINT64_C(1) << 5)
#define RADDLE_CAPABILITY_SHARED_ADDRESSES (UINT64_C(1) << 6)
#define RADDLE_CAPABILITY_SYSTEM_ADDRESSES (UINT64_C(1) << 7)
#define RADDLE_CAPABILITY_BLOCK_COPIES (UINT64_C(1) << 8)
#define RADDLE_CAPABILITY_IMAGES (UINT64_C(1) << 9)
#define RADDLE_CAPABILITY_BUFFER_IMAGES (UINT64_C(1) << 10)
#define RADDLE_CAPABILITY_BUILTINS (UINT64_C(1) << 11)
#define RADDLE_CAPABILITY_CALLBACKS (UINT64_C(1) << 12)
#define RADDLE_CAPABILITY_TIMESTAMPS (UINT64_C(1) << 13)
#define RADDLE_CAPABILITY_COUNTERS (UINT64_C(1) << 14)
#define RADDLE_CAPABILITY_SUB_DEVICES (UINT64_C(1) << 15)
#define RADDLE_CAPABILITY_FLOAT16 (UINT64_C(1) << 16)
#define RADDLE_CAPABILITY_FLOAT64 (UINT64_C(1) << 17)
#define RADDLE_CAPABILITY_INT64_ATOMICS (UINT64_C(1) << 18)
#define RADDLE_CAPABILITY_SUB_GROUPS (UINT64_C(1) << 19)
#define RADDLE_CAPABILITY_PEER_COPIES (UINT64_C(1) << 20)
#define RADDLE_CAPABILITY_CANCELLING (UINT64_C(1) << 21)

typedef struct {
    char name[128];
    char vendor[128];
    uint32_t kind; /* RADDLE_DEVICE_ */
    uint32_t compute_units;
    uint64_t capabilities; /* RADDLE_CAPABILITY_ */
    uint64_t memory_bytes;
    uint64_t max_buffer_bytes;
    uint64_t max_local_bytes;
    uint64_t max_private_bytes;
    uint64_t max_group_private_bytes;
    uint32_t max_group_size;
    uint32_t max_image_side;
    uint32_t max_volume_side;
    uint32_t max_image_layers;
    uint64_t max_buffer_texels;
    uint8_t uuid[16];
} raddle_device_info;

/* Memory */

enum { RADDLE_MEMORY_DEVICE_LOCAL = 0, RADDLE_MEMORY_HOST_VISIBLE = 1, RADDLE_MEMORY_SHARED = 2 };
enum { RADDLE_FLUSH_TO_HOST = 0, RADDLE_FLUSH_TO_DEVICE = 1 };

typedef struct { raddle_buffer_handle buffer; uint64_t offset; uint64_t size; } raddle_region;
typedef struct { const raddle_region *first; size_t count; } raddle_region_list;
typedef struct { raddle_region region; uint64_t pitches[2]; } raddle_pitched;

/* Images. Kinds, channel orders, channel types and the flags of a sampler are OpenCL's numbers. */

enum {
    RADDLE_IMAGE_D2 = 0x10F1,
    RADDLE_IMAGE_D3 = 0x10F2,
    RADDLE_IMAGE_D2_ARRAY = 0x10F3,
    RADDLE_IMAGE_D1 = 0x10F4,
    RADDLE_IMAGE_D1_ARRAY = 0x10F5,
    RADDLE_IMAGE_D1_BUFFER = 0x10F6
};
enum { RADDLE_ACCESS_READ = 1, RADDLE_ACCESS_WRITE = 2, RADDLE_ACCESS_READ_WRITE = 4 };

typedef struct { uint32_t order; uint32_t channel_type; uint32_t bytes; } raddle_format;

typedef struct {
    uint32_t kind; /* RADDLE_IMAGE_ */
    raddle_format format;
    uint64_t size[3];
} raddle_image_info;

/* Kernels */

enum { RADDLE_LISTING_SUMMARY = 0, RADDLE_LISTING_IR = 1, RADDLE_LISTING_ASSEMBLY = 2 };

typedef struct { uint32_t id; uint64_t bits; } raddle_specialization;
typedef struct { const raddle_specialization *first; size_t count; } raddle_specialization_list;

typedef struct {
    uint32_t max_group_size;
    uint32_t group_size_multiple;
    uint32_t sub_group_size;
} raddle_kernel_info;

enum {
    RADDLE_ARGUMENT_VALUE = 0,
    RADDLE_ARGUMENT_BUFFER = 1,
    RADDLE_ARGUMENT_NULL = 2,
    RADDLE_ARGUMENT_LOCAL = 3,
    RADDLE_ARGUMENT_IMAGE = 4,
    RADDLE_ARGUMENT_SAMPLER = 5,
    RADDLE_ARGUMENT_ADDRESS = 6
};

typedef struct {
    uint32_t tag; /* RADDLE_ARGUMENT_ */
    union {
        raddle_byte_list value;
        raddle_region buffer;
        uint64_t local;
        raddle_image_handle image;
        uint32_t sampler;
        uint8_t *address;
    };
} raddle_argument;
typedef struct { const raddle_argument *first; size_t count; } raddle_argument_list;

typedef struct {
    uint32_t dimensions;
    uint32_t local[3];
    uint64_t global[3];
    uint64_t offset[3];
    uint64_t first_group[3];
    uint64_t group_count[3];
} raddle_grid;

typedef struct {
    raddle_kernel_handle kernel;
    raddle_grid grid;
    raddle_argument_list arguments;
    raddle_region_list reached;
} raddle_launch;

/* Commands */

enum { RADDLE_PLACE_HOST = 0, RADDLE_PLACE_BUFFER = 1, RADDLE_PLACE_IMAGE = 2 };

typedef struct {
    uint32_t tag; /* RADDLE_PLACE_ */
    union {
        struct { uint8_t *address; uint64_t pitches[2]; } host;
        raddle_pitched buffer;
        struct { raddle_image_handle image; uint64_t origin[3]; } image;
    };
} raddle_place;

typedef struct { const void *context; bool (*call)(const void *context); } raddle_callback;

enum {
    RADDLE_COMMAND_READ = 0,
    RADDLE_COMMAND_WRITE = 1,
    RADDLE_COMMAND_COPY = 2,
    RADDLE_COMMAND_FILL = 3,
    RADDLE_COMMAND_LAUNCH = 4,
    RADDLE_COMMAND_COPY_BLOCK = 5,
    RADDLE_COMMAND_FILL_IMAGE = 6,
    RADDLE_COMMAND_CALLBACK = 7,
    RADDLE_COMMAND_QUERY = 8
};

typedef struct {
    uint32_t tag; /* RADDLE_COMMAND_ */
    union {
        struct { raddle_region source; uint8_t *destination; } read;
        struct { const uint8_t *source; raddle_region destination; } write;
        struct { raddle_region source; raddle_region destination; } copy;
        struct { raddle_region destination; raddle_byte_list pattern; } fill;
        raddle_launch launch;
        struct { raddle_place source; raddle_place destination; uint64_t extent[3]; } copy_block;
        struct {
            raddle_image_handle image;
            uint64_t origin[3];
            uint64_t extent[3];
            raddle_byte_list texel;
        } fill_image;
        raddle_callback callback;
        struct { uint32_t counter; uint64_t *destination; } query;
    };
} raddle_command;
typedef struct { const raddle_command *first; size_t count; } raddle_command_list;

/* Dispatches */

typedef struct { raddle_semaphore_handle semaphore; uint64_t value; } raddle_point;
typedef struct { const raddle_point *first; size_t count; } raddle_point_list;

/* Call it exactly once, with no lock held. The message is only lent to it. */
typedef struct {
    void *context;
    void (*call)(void *context, uint32_t status, raddle_byte_list message);
} raddle_completion;

/* Replies */

typedef struct {
    void *value;
    size_t capacity;
    void *context;
    void (*append)(void *context, raddle_byte_list bytes);
} raddle_reply;

/* Ends a call that gives a number, a handle, an address or a struct. */
static inline uint32_t raddle_give(const raddle_reply *reply, const void *value, size_t size) {
    memcpy(reply->value, value, size < reply->capacity ? size : reply->capacity);
    return RADDLE_SUCCESS;
}

/* Ends a call with text: its result if `status` is 0, or else the sentence of its error. */
static inline uint32_t raddle_say(const raddle_reply *reply, uint32_t status, const char *text) {
    raddle_byte_list bytes = {(const uint8_t *)text, strlen(text)};
    reply->append(reply->context, bytes);
    return status;
}

/* The table. Each call returns a status; the comment before it names what it gives. */

typedef struct {
    /* Required */

    /* uint32_t */
    uint32_t (*device_count)(const void *target, const raddle_reply *reply);
    /* raddle_device_info */
    uint32_t (*device_info)(const void *target, uint32_t device, const raddle_reply *reply);
    /* raddle_buffer_handle */
    uint32_t (*create_buffer)(const void *target, uint32_t device, uint64_t size, uint32_t kind,
                              const raddle_reply *reply);
    uint32_t (*destroy_buffer)(const void *target, raddle_buffer_handle buffer,
                               const raddle_reply *reply);
    /* raddle_semaphore_handle */
    uint32_t (*create_semaphore)(const void *target, uint32_t device, const raddle_reply *reply);
    uint32_t (*destroy_semaphore)(const void *target, raddle_semaphore_handle semaphore,
                                  const raddle_reply *reply);
    /* raddle_commands_handle */
    uint32_t (*create_commands)(const void *target, uint32_t device, raddle_command_list commands,
                                const raddle_reply *reply);
    uint32_t (*destroy_commands)(const void *target, raddle_commands_handle commands,
                                 const raddle_reply *reply);
    uint32_t (*dispatch)(const void *target, uint32_t device, raddle_commands_handle commands,
                         raddle_point_list waits, raddle_point_list signals,
                         raddle_completion done, const raddle_reply *reply);

    /* Optional: each may be null */

    /* uint8_t * */
    uint32_t (*buffer_address)(const void *target, raddle_buffer_handle buffer,
                               const raddle_reply *reply);
    /* raddle_module_handle */
    uint32_t (*create_module)(const void *target, uint32_t device, raddle_byte_list spirv,
                              raddle_specialization_list specialization, bool checked,
                              const raddle_reply *reply);
    uint32_t (*destroy_module)(const void *target, raddle_module_handle module,
                               const raddle_reply *reply);
    /* raddle_kernel_handle */
    uint32_t (*create_kernel)(const void *target, uint32_t device, raddle_module_handle module,
                              raddle_byte_list name, const raddle_reply *reply);
    uint32_t (*destroy_kernel)(const void *target, raddle_kernel_handle kernel,
                               const raddle_reply *reply);
    uint32_t (*prepare)(const void *target, const raddle_launch *launch, const raddle_reply *reply);
    /* text */
    uint32_t (*list)(const void *target, raddle_kernel_handle kernel, const uint32_t local[3],
                     uint32_t listing, const raddle_reply *reply);
    /* text */
    uint32_t (*compiler)(const void *target, uint32_t device, const raddle_reply *reply);
    /* uint64_t */
    uint32_t (*groups_done)(const void *target, raddle_commands_handle commands,
                            const raddle_reply *reply);
    uint32_t (*help)(const void *target, uint32_t device, raddle_point until,
                     const raddle_reply *reply);
    /* raddle_buffer_handle */
    uint32_t (*wrap_buffer)(const void *target, uint32_t device, uint8_t *address, uint64_t size,
                            const raddle_reply *reply);
    uint32_t (*flush)(const void *target, const raddle_region *region, uint32_t to,
                      const raddle_reply *reply);
    /* uint32_t, of RADDLE_ACCESS_ */
    uint32_t (*image_access)(const void *target, uint32_t device, uint32_t kind,
                             const raddle_format *format, const raddle_reply *reply);
    /* raddle_image_handle; `storage` may be null */
    uint32_t (*create_image)(const void *target, uint32_t device, const raddle_image_info *info,
                             const raddle_pitched *storage, const raddle_reply *reply);
    uint32_t (*destroy_image)(const void *target, raddle_image_handle image,
                              const raddle_reply *reply);
    /* text */
    uint32_t (*builtins)(const void *target, uint32_t device, const raddle_reply *reply);
    /* text */
    uint32_t (*counters)(const void *target, uint32_t device, const raddle_reply *reply);
    /* raddle_kernel_info */
    uint32_t (*kernel_info)(const void *target, raddle_kernel_handle kernel,
                            const raddle_reply *reply);
    /* bytes */
    uint32_t (*save_code)(const void *target, raddle_module_handle module,
                          const raddle_reply *reply);
    uint32_t (*load_code)(const void *target, raddle_module_handle module, raddle_byte_list code,
                          const raddle_reply *reply);
    /* uint32_t */
    uint32_t (*create_sub_device)(const void *target, uint32_t device, uint32_t first,
                                  uint32_t units, const raddle_reply *reply);
    uint32_t (*destroy_sub_device)(const void *target, uint32_t device, const raddle_reply *reply);
    uint32_t (*cancel)(const void *target, uint32_t device, raddle_point end,
                       const raddle_reply *reply);
} raddle_calls;

/* libNAME.so exports `const raddle_table *NAME_raddle_target(void)`. */
typedef struct {
    uint32_t version; /* RADDLE_ABI_VERSION */
    uint32_t size;    /* sizeof(raddle_table) */
    raddle_byte_list name;
    /* const void *, which is the `target` of every other call */
    uint32_t (*open)(const raddle_reply *reply);
    raddle_calls calls;
} raddle_table;

#ifdef __cplusplus
}
#endif

#endif
