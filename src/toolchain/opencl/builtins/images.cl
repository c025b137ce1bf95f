// Images, as PTX's textures and surfaces. An image is its handle, and a sampler is clang's bits.

#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

#define HANDLE(object) __builtin_astype(object, ulong)
#define NO_SAMPLER (CLK_ADDRESS_NONE | CLK_FILTER_NEAREST)

// What clang calls for a sampler that is a constant.
constant void* __translate_sampler_initializer(int bits) { return (constant void*)(ulong)bits; }

static int BUILTIN layer_at(int layer) { return max(layer, 0); }
static int BUILTIN layer_at(float layer) { return max(convert_int_sat_rte(layer), 0); }

// For each geometry: the coordinates in PTX, of the operands %6 to %9, and those four operands.
#define AT_1d "{%7}"
#define AT_2d "{%7, %8}"
#define AT_3d "{%7, %8, %9, %9}"
#define AT_a1d "{%6, %7}"
#define AT_a2d "{%6, %7, %8, %8}"
#define OF_1d(layer, c, p) "r"(0), c(p), c(p), c(p)
#define OF_2d(layer, c, p) "r"(0), c(p.x), c(p.y), c(p.y)
#define OF_3d(layer, c, p) "r"(0), c(p.x), c(p.y), c(p.z)
#define OF_a1d(layer, c, p) "r"(layer(p.y)), c(p.x), c(p.x), c(p.x)
#define OF_a2d(layer, c, p) "r"(layer(p.z)), c(p.x), c(p.y), c(p.y)

#define FETCH(T, modifiers, geometry, type, c, sampler)                                      \
  uint r, g, b, a;                                                                           \
  __asm__ volatile("tex." #geometry modifiers ".v4.u32." type                                \
                   " {%0, %1, %2, %3}, [%4, %5, " AT_##geometry "];"                         \
                   : "=r"(r), "=r"(g), "=r"(b), "=r"(a)                                      \
                   : "l"(HANDLE(image)), "r"((uint)(sampler)), OF_##geometry(layer_at, c, p) \
                   : "memory");                                                              \
  return as_##T((uint4)(r, g, b, a));

#define STORE(geometry)                                                                          \
  const uint4 bits = as_uint4(color);                                                            \
  __asm__ volatile("sust.p." #geometry ".v4.b32.trap [%4, " AT_##geometry "], {%0, %1, %2, %3};" \
                   :                                                                             \
                   : "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w), "l"(HANDLE(image)),     \
                     "r"(0), OF_##geometry(, "r", p)                                             \
                   : "memory");

#define ACCESSES(suffix, T, Image, geometry, width)                                        \
  BUILTIN T read_image##suffix(read_only Image image, int##width p) {                      \
    FETCH(T, "", geometry, "s32", "r", NO_SAMPLER)                                         \
  }                                                                                        \
  BUILTIN T read_image##suffix(read_write Image image, int##width p) {                     \
    FETCH(T, ".coherent", geometry, "s32", "r", NO_SAMPLER)                                \
  }                                                                                        \
  BUILTIN T read_image##suffix(read_only Image image, sampler_t sampler, int##width p) {   \
    FETCH(T, "", geometry, "s32", "r", HANDLE(sampler))                                    \
  }                                                                                        \
  BUILTIN T read_image##suffix(read_only Image image, sampler_t sampler, float##width p) { \
    FETCH(T, "", geometry, "f32", "f", HANDLE(sampler))                                    \
  }                                                                                        \
  BUILTIN void write_image##suffix(write_only Image image, int##width p, T color) {        \
    STORE(geometry)                                                                        \
  }                                                                                        \
  BUILTIN void write_image##suffix(read_write Image image, int##width p, T color) {        \
    STORE(geometry)                                                                        \
  }

#define QUERY(T, name, query, Image)                                                     \
  BUILTIN T get_image_##name(Image image) {                                              \
    uint value;                                                                          \
    __asm__ volatile("txq." #query ".b32 %0, [%1];" : "=r"(value) : "l"(HANDLE(image))); \
    return value;                                                                        \
  }

#define QUERIES(Image)                                    \
  QUERY(int, width, width, Image)                         \
  QUERY(int, height, height, Image)                       \
  QUERY(int, depth, depth, Image)                         \
  QUERY(size_t, array_size, array_size, Image)            \
  QUERY(int, channel_data_type, channel_data_type, Image) \
  QUERY(int, channel_order, channel_order, Image)

#define IMAGE(Image, geometry, width)         \
  ACCESSES(f, float4, Image, geometry, width) \
  ACCESSES(i, int4, Image, geometry, width)   \
  ACCESSES(ui, uint4, Image, geometry, width) \
  QUERIES(read_only Image) QUERIES(write_only Image) QUERIES(read_write Image)

IMAGE(image1d_t, 1d, )
IMAGE(image1d_buffer_t, 1d, )
IMAGE(image1d_array_t, a1d, 2)
IMAGE(image2d_t, 2d, 2)
IMAGE(image2d_array_t, a2d, 4)
IMAGE(image3d_t, 3d, 4)

#define DIMENSIONS(access)                                                                     \
  BUILTIN int2 get_image_dim(access image2d_t image) {                                         \
    return (int2)(get_image_width(image), get_image_height(image));                            \
  }                                                                                            \
  BUILTIN int2 get_image_dim(access image2d_array_t image) {                                   \
    return (int2)(get_image_width(image), get_image_height(image));                            \
  }                                                                                            \
  BUILTIN int4 get_image_dim(access image3d_t image) {                                         \
    return (int4)(get_image_width(image), get_image_height(image), get_image_depth(image), 0); \
  }

DIMENSIONS(read_only)
DIMENSIONS(write_only)
DIMENSIONS(read_write)
