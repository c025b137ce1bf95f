#include "api/opencl/sampler.h"

#include "api/opencl/answer.h"
#include "api/opencl/entry.h"

namespace gridlock::opencl {
namespace {

cl_sampler hand_out_if_valid(Sampler& sampler) {
  require(sampler.addressing >= CL_ADDRESS_NONE &&
              sampler.addressing <= CL_ADDRESS_MIRRORED_REPEAT &&
              (sampler.filter == CL_FILTER_NEAREST || sampler.filter == CL_FILTER_LINEAR),
          CL_INVALID_VALUE, "there is no such mode");
  return sampler.hand_out();
}

cl_sampler create_sampler(cl_context context, cl_bool is_normalized, cl_addressing_mode addressing,
                          cl_filter_mode filter) {
  const auto sampler = std::make_shared<Sampler>();
  sampler->context = get<Context>(context);
  sampler->is_normalized = is_normalized;
  sampler->addressing = addressing;
  sampler->filter = filter;
  return hand_out_if_valid(*sampler);
}

cl_sampler create_sampler_with_properties(cl_context context,
                                          const cl_sampler_properties* properties) {
  const auto sampler = std::make_shared<Sampler>();
  sampler->context = get<Context>(context);
  sampler->properties = copy_properties(properties);
  for (size_t i = 0; i + 1 < sampler->properties.size(); i += 2) {
    const cl_sampler_properties name = properties[i];
    require(name >= CL_SAMPLER_NORMALIZED_COORDS && name <= CL_SAMPLER_FILTER_MODE,
            CL_INVALID_VALUE, "a property is unknown");
    (name == CL_SAMPLER_NORMALIZED_COORDS ? sampler->is_normalized
     : name == CL_SAMPLER_ADDRESSING_MODE ? sampler->addressing
                                          : sampler->filter) = properties[i + 1];
  }
  return hand_out_if_valid(*sampler);
}

void get_sampler_info(cl_sampler handle, cl_sampler_info what, size_t room, void* place,
                      size_t* size) {
  const auto sampler = get<Sampler>(handle);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_SAMPLER_REFERENCE_COUNT:
      return answer.value<cl_uint>(sampler->references());
    case CL_SAMPLER_CONTEXT:
      return answer.value<cl_context>(sampler->context->handle());
    case CL_SAMPLER_NORMALIZED_COORDS:
      return answer.value<cl_bool>(sampler->is_normalized);
    case CL_SAMPLER_ADDRESSING_MODE:
      return answer.value<cl_addressing_mode>(sampler->addressing);
    case CL_SAMPLER_FILTER_MODE:
      return answer.value<cl_filter_mode>(sampler->filter);
    case CL_SAMPLER_PROPERTIES:
      return answer.list<cl_sampler_properties>(sampler->properties);
    default:
      Answer::unknown();
  }
}

}  // namespace

std::uint64_t Sampler::bits() const {
  return (is_normalized != CL_FALSE ? 1 : 0) | (addressing - CL_ADDRESS_NONE) << 1 |
         (filter == CL_FILTER_LINEAR ? 0x20 : 0x10);
}

void bind_samplers(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateSampler, create_sampler);
  GRIDLOCK_BIND(table, clCreateSamplerWithProperties, create_sampler_with_properties);
  GRIDLOCK_BIND(table, clRetainSampler, retain<Sampler>);
  GRIDLOCK_BIND(table, clReleaseSampler, release<Sampler>);
  GRIDLOCK_BIND(table, clGetSamplerInfo, get_sampler_info);
}

}  // namespace gridlock::opencl
