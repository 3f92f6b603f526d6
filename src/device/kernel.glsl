// What every shader starts with, after defining GN_PARAMS as the type of its parameters.
// One dispatch runs a batch of launches: gl_WorkGroupID.y says which this workgroup belongs to.

#define GN_GROUP_SIZE 256u
layout(local_size_x = GN_GROUP_SIZE) in;

layout(constant_id = 0) const uint GN_BATCH = 1;
layout(constant_id = 1) const uint gn_variant = 0;

struct gn_launch_constants {
    // Descriptors start at aligned offsets, so each binding's data begins some bytes in. After
    // these seven skews comes the number of groups.
    uvec4 header[2];
    GN_PARAMS params;
};

layout(binding = 0, std140) uniform gn_launches_block {
    gn_launch_constants gn_launches[GN_BATCH];
};

#define GN_LAUNCH (GN_BATCH == 1 ? 0 : gl_WorkGroupID.y)
#define gn_params gn_launches[GN_LAUNCH].params
#define gn_groups gn_launches[GN_LAUNCH].header[1].w
#define gn_group  gl_WorkGroupID.x
#define gn_lane   gl_LocalInvocationID.x

// Declares the launch's binding `index` as an array of `type`. One may be declared more than once.
#define GN_BINDING(index, access, type, name)                                                      \
    const uint name##_index = index;                                                               \
    layout(binding = index + 1, std430) access buffer name##_block { type data[]; }                \
    name##_buffers[GN_BATCH]

// The descriptor's array, which starts at a multiple of 16 bytes, GN_SKEW() before the binding.
#define GN_ARRAY(name) name##_buffers[GN_LAUNCH].data
#define GN_SKEW(name)  gn_launches[GN_LAUNCH].header[name##_index / 4][name##_index % 4]

// For arrays of 32-bit values in a binding that is aligned to them.
#define GN_WORD(name, i) GN_ARRAY(name)[GN_SKEW(name) / 4 + (i)]

// For arrays of uint: the bits from a byte of the binding up to the end of its word.
#define GN_BITS_AT(name, byte)                                                                     \
    (GN_ARRAY(name)[(GN_SKEW(name) + (byte)) / 4] >> (GN_SKEW(name) + (byte)) % 4 * 8)

// The shader defines this, for group `gn_group` of `gn_groups`.
void gn_main();

void main()
{
    if (gn_group < gn_groups)
        gn_main();
}
