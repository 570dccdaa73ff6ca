// A work-item has one colour of `out`, and one element of each buffer that it reads.

#define ID get_global_id(0)

#define CLASS(NAME, TYPE, SUFFIX) \
    kernel void read_##NAME(global TYPE *out, global const int4 *at, read_only image2d_t image) { \
        out[ID] = read_image##SUFFIX(image, at[ID].xy); \
    } \
    kernel void write_##NAME(global const TYPE *in, global const int4 *at, write_only image2d_t image) { \
        write_image##SUFFIX(image, at[ID].xy, in[ID]); \
    }
CLASS(f32, float4, f) CLASS(i32, int4, i) CLASS(u32, uint4, ui)

#define SAMPLE(KIND, AXES) \
    kernel void sample_##KIND(global float4 *out, global const float4 *at, read_only KIND##_t image, \
                              sampler_t sampler) { \
        out[ID] = read_imagef(image, sampler, at[ID].AXES); \
    }
SAMPLE(image1d, x) SAMPLE(image1d_array, xy) SAMPLE(image2d, xy) SAMPLE(image2d_array, xyzw)
SAMPLE(image3d, xyzw)

constant sampler_t bordered = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void constant_samplers(global float4 *out, global const float4 *at, read_only image2d_t image) {
    const sampler_t tiled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    out[2 * ID] = read_imagef(image, bordered, convert_int2_rtn(at[ID].xy));
    out[2 * ID + 1] = read_imagef(image, tiled, at[ID].xy / convert_float2(get_image_dim(image)));
}

// `copy` turns the colours round, and `describe` gives an image's size and format.
#define KIND(KIND, AXES, SIZE) \
    kernel void copy_##KIND(global const int4 *at, read_only KIND##_t from, write_only KIND##_t to) { \
        write_imageui(to, at[ID].AXES, read_imageui(from, at[ID].AXES).wzyx); \
    } \
    kernel void describe_##KIND(global int *out, read_only KIND##_t image) { \
        vstore3((int3)SIZE, 0, out); \
        out[3] = get_image_channel_order(image); \
        out[4] = get_image_channel_data_type(image); \
    }
KIND(image1d, x, (get_image_width(image), 1, 1))
KIND(image1d_buffer, x, (get_image_width(image), 1, 1))
KIND(image1d_array, xy, (get_image_width(image), (int)get_image_array_size(image), 1))
KIND(image2d, xy, (get_image_dim(image), 1))
KIND(image2d_array, xyzw, (get_image_width(image), get_image_height(image), (int)get_image_array_size(image)))
KIND(image3d, xyzw, (get_image_dim(image).xy, get_image_depth(image)))

// Each row is one work-group. Each texel is halved, and then gains its right neighbour.
kernel void add_neighbours(read_write image2d_t image) {
    int2 at = (int2)(get_local_id(0), get_group_id(0));
    uint4 own = read_imageui(image, at);
    write_imageui(image, at, own / 2);
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
    uint4 right = read_imageui(image, (int2)((at.x + 1) % get_image_width(image), at.y));
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
    write_imageui(image, at, own / 2 + right);
}

kernel void stray(global float4 *out, global const float4 *at, read_only image2d_t from,
                  sampler_t sampler, write_only image2d_t to) {
    out[ID] = read_imagef(from, sampler, at[ID].xy) + read_imagef(from, as_int2(at[ID].xy));
    write_imagef(to, as_int2(at[ID].xy), (float4)1);
}
