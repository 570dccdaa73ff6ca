/* Custom splitters for Raddle's scheduler. splitters.md is the contract.
 *
 * The OpenCL driver's library, libraddle_icd.so, exports the two functions. These structs never
 * change but for raddle_work and raddle_parts, which may grow at their ends. */
#ifndef RADDLE_SPLITTER_H
#define RADDLE_SPLITTER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RADDLE_SPLITTER_OK = 0,
    RADDLE_SPLITTER_INVALID = -1, /* The descriptor or one of its callbacks is null. */
    RADDLE_SPLITTER_NOT_FOUND = -2,
};

typedef struct raddle_work_argument {
    const void *value; /* The bytes of a value, at any alignment; otherwise null. */
    uint64_t size;     /* The size of a value or a buffer; otherwise 0. */
} raddle_work_argument;

/* A launch. It is lent for the length of a callback. */
typedef struct raddle_work {
    const char *kernel;
    uint64_t global[3];
    uint32_t local[3];
    uint32_t axis;  /* The dimension along which it is cut. */
    uint64_t slabs; /* Its work-groups along that dimension. */
    size_t device_count;
    const char *const *device_names; /* Such as "host:0", in order of rank. */
    size_t argument_count;
    const raddle_work_argument *arguments;
} raddle_work;

/* The builder that `split` is lent. */
typedef struct raddle_parts {
    void *builder;
    /* Adds a part of `count` slabs from `first` on, for a device of the work. */
    void (*add)(const struct raddle_parts *parts, size_t device, uint64_t first, uint64_t count);
    /* Gives each part its own copy of a buffer argument. */
    void (*make_private)(const struct raddle_parts *parts, size_t argument);
} raddle_parts;

/* A private argument. */
typedef struct raddle_output {
    size_t argument;
    size_t size;
    void *result; /* The buffer, as it was before the launch. */
    size_t part_count;
    const void *const *parts; /* What each part left in its copy, in order of their slabs. */
} raddle_output;

typedef struct raddle_splitter {
    /* Returns other than 0 to take the launch. */
    int (*analyze)(const raddle_work *work, void *user_data);
    /* These two return other than 0 to fail it. */
    int (*split)(const raddle_work *work, const raddle_parts *parts, void *user_data);
    int (*merge)(const raddle_work *work, const raddle_output *outputs, size_t output_count,
                 void *user_data);
    void *user_data;
} raddle_splitter;

/* Keeps a copy of the descriptor, even if it has one like it. */
int raddle_register_splitter(const raddle_splitter *splitter);

/* Removes the first descriptor that matches in all four fields. */
int raddle_unregister_splitter(const raddle_splitter *splitter);

#ifdef __cplusplus
}
#endif

#endif
