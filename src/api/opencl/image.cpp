#include "api/opencl/image.h"

#include "api/common/process.h"
#include "api/opencl/entry.h"
#include "api/opencl/image_formats.h"
#include "api/opencl/platform.h"
#include "host/stack.h"

namespace gridlock::opencl {
namespace {

struct Kind {
  cl_mem_object_type type;
  std::string_view in_kernels;
  unsigned dimensions;
  bool is_layered;
  size_t largest;
};

constexpr Kind kKinds[] = {
    {CL_MEM_OBJECT_IMAGE1D, "image1d_t", 1, false, kMax2dImageSize},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t", 1, false, kMaxBufferImageSize},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", 1, true, kMax2dImageSize},
    {CL_MEM_OBJECT_IMAGE2D, "image2d_t", 2, false, kMax2dImageSize},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", 2, true, kMax2dImageSize},
    {CL_MEM_OBJECT_IMAGE3D, "image3d_t", 3, false, kMax3dImageSize},
};

const Kind& kind_of(cl_mem_object_type type) {
  const Kind* const kind = std::ranges::find(kKinds, type, &Kind::type);
  require(kind != std::end(kKinds), CL_INVALID_IMAGE_DESCRIPTOR, "there is no such type of image");
  return *kind;
}

// It keeps the host's pitches, so that its bytes and the host's correspond.
machine::ImageLevel level_of(const cl_image_desc& shape, size_t texel_bytes, bool has_pitches) {
  const Kind& kind = kind_of(shape.image_type);
  const size_t width = shape.image_width, height = kind.dimensions > 1 ? shape.image_height : 1;
  const size_t depth = kind.is_layered       ? shape.image_array_size
                       : kind.dimensions > 2 ? shape.image_depth
                                             : 1;
  require(width - 1 < kind.largest && height - 1 < kind.largest &&
              depth - 1 < (kind.is_layered ? kMaxImageLayers : kind.largest),
          CL_INVALID_IMAGE_SIZE, "the image is empty, or larger than the device allows");
  const bool has_slices = kind.is_layered || kind.dimensions > 2;
  require(
      has_pitches || (shape.image_row_pitch == 0 && (!has_slices || shape.image_slice_pitch == 0)),
      CL_INVALID_IMAGE_DESCRIPTOR, "there is a pitch, but no memory that it describes");
  const size_t row = shape.image_row_pitch != 0 ? shape.image_row_pitch : width * texel_bytes;
  const size_t slice =
      has_slices && shape.image_slice_pitch != 0 ? shape.image_slice_pitch : row * height;
  require(row >= width * texel_bytes && row % texel_bytes == 0 && row <= kMaxBufferBytes &&
              slice >= row * height && slice % row == 0,
          CL_INVALID_IMAGE_DESCRIPTOR, "a pitch is too small, or no multiple of what it holds");
  require(slice <= kMaxBufferBytes / depth, CL_MEM_OBJECT_ALLOCATION_FAILURE,
          "the image is larger than CL_DEVICE_MAX_MEM_ALLOC_SIZE");
  return {
      0, {static_cast<u32>(width), static_cast<u32>(height), static_cast<u32>(depth)}, row, slice};
}

cl_mem create_image_with_properties(cl_context context, const cl_mem_properties* properties,
                                    cl_mem_flags flags, const cl_image_format* format,
                                    const cl_image_desc* shape, void* host) {
  const auto image = std::make_shared<Image>();
  image->context = get<Context>(context);
  require(properties == nullptr || *properties == 0, CL_INVALID_PROPERTY, "a property is unknown");
  require(shape != nullptr && shape->num_mip_levels == 0 && shape->num_samples == 0,
          CL_INVALID_IMAGE_DESCRIPTOR, "the description is null, or asks for levels or samples");
  machine::Image& layout = image->layout;
  layout.format = texel_format(format);
  layout.first =
      level_of(*shape, layout.format.bytes(), host != nullptr || shape->buffer != nullptr);
  layout.is_layered = kind_of(shape->image_type).is_layered;
  layout.channel_type = format->image_channel_data_type;
  layout.channel_order = format->image_channel_order;
  image->type = shape->image_type;
  if (shape->buffer != nullptr || image->type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    const auto buffer = get<Buffer>(shape->buffer, CL_INVALID_IMAGE_DESCRIPTOR);
    require(image->type == CL_MEM_OBJECT_IMAGE1D_BUFFER || image->type == CL_MEM_OBJECT_IMAGE2D,
            CL_INVALID_IMAGE_DESCRIPTOR, "that type of image can't lie in a buffer");
    require(buffer->contains(0, layout.first.bytes()), CL_INVALID_IMAGE_SIZE,
            "the image is larger than its buffer");
    image->share(buffer, flags, {0, layout.first.bytes()});
  } else {
    image->allocate(flags, layout.first.bytes(), host);
  }
  layout.first.address = image->address();
  image->descriptor = api::platform().add_descriptor({layout}, "the image", host::capture_line());
  require(image->descriptor != nullptr, CL_MEM_OBJECT_ALLOCATION_FAILURE,
          "the device has no memory left");
  image->properties = copy_properties(properties);
  return image->hand_out();
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* shape, void* host) {
  return create_image_with_properties(context, nullptr, flags, format, shape, host);
}

cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       size_t width, size_t height, size_t row_pitch, void* host) {
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch, 0, 0, 0, {}};
  return create_image(context, flags, format, &shape, host);
}

cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       size_t width, size_t height, size_t depth, size_t row_pitch,
                       size_t slice_pitch, void* host) {
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch,
                            slice_pitch,           0,     0,      {}};
  return create_image(context, flags, format, &shape, host);
}

void get_image_info(cl_mem handle, cl_image_info what, size_t room, void* place, size_t* size) {
  const auto image = get<Image>(handle);
  const Kind& kind = kind_of(image->type);
  const machine::ImageLevel& level = image->layout.first;
  const Answer answer{room, place, size};
  switch (what) {
    case CL_IMAGE_FORMAT:
      return answer.value<cl_image_format>(
          {image->layout.channel_order, image->layout.channel_type});
    case CL_IMAGE_ELEMENT_SIZE:
      return answer.value<size_t>(image->layout.format.bytes());
    case CL_IMAGE_ROW_PITCH:
      return answer.value<size_t>(level.row_pitch);
    case CL_IMAGE_SLICE_PITCH:
      return answer.value<size_t>(kind.is_layered || kind.dimensions > 2 ? level.slice_pitch : 0);
    case CL_IMAGE_WIDTH:
      return answer.value<size_t>(level.extent[0]);
    case CL_IMAGE_HEIGHT:
      return answer.value<size_t>(kind.dimensions > 1 ? level.extent[1] : 0);
    case CL_IMAGE_DEPTH:
      return answer.value<size_t>(kind.dimensions > 2 ? level.extent[2] : 0);
    case CL_IMAGE_ARRAY_SIZE:
      return answer.value<size_t>(kind.is_layered ? level.extent[2] : 0);
    case CL_IMAGE_BUFFER:
      return answer.value<cl_mem>(image->parent ? image->parent->handle() : nullptr);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
      return answer.value<cl_uint>(0);
    default:
      Answer::unknown();
  }
}

}  // namespace

Image::~Image() {
  if (descriptor != nullptr) api::platform().release(*descriptor, host::capture_line());
}

std::string_view Image::type_in_kernels() const { return kind_of(type).in_kernels; }

Box Image::box(const size_t* origin, const size_t* texels) const {
  require(origin != nullptr && texels != nullptr, CL_INVALID_VALUE, "an origin or region is null");
  const machine::ImageLevel& level = layout.first;
  // The calls count the layers of a one-dimensional image as its rows.
  const bool has_layers_as_rows = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  Dim3 extent = level.extent;
  if (has_layers_as_rows) std::swap(extent[1], extent[2]);
  for (size_t axis = 0; axis < extent.size(); ++axis) {
    require(texels[axis] != 0, CL_INVALID_VALUE, "the region is empty");
    require(origin[axis] <= extent[axis] && texels[axis] <= extent[axis] - origin[axis],
            CL_INVALID_VALUE, "the region reaches outside the image", api::Harm::Memory::kOverrun);
  }
  const size_t bytes = layout.format.bytes();
  const size_t row_pitch = has_layers_as_rows ? level.slice_pitch : level.row_pitch;
  return {{origin[2] * level.slice_pitch + origin[1] * row_pitch + origin[0] * bytes, row_pitch,
           level.slice_pitch},
          {texels[0] * bytes, texels[1], texels[2]}};
}

std::shared_ptr<Image> get_image(cl_mem handle, const Submission& submission) {
  std::shared_ptr<Image> image = std::dynamic_pointer_cast<Image>(get_memory(handle, submission));
  require(image != nullptr, CL_INVALID_MEM_OBJECT, "that is no image");
  return image;
}

void bind_images(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateImage, create_image);
  GRIDLOCK_BIND(table, clCreateImage2D, create_image_2d);
  GRIDLOCK_BIND(table, clCreateImage3D, create_image_3d);
  GRIDLOCK_BIND(table, clCreateImageWithProperties, create_image_with_properties);
  GRIDLOCK_BIND(table, clGetImageInfo, get_image_info);
}

}  // namespace gridlock::opencl
