#include "api/opencl/context.h"

#include <set>

#include "api/common/process.h"
#include "api/opencl/entry.h"
#include "api/opencl/platform.h"

namespace gridlock::opencl {
namespace {

using ErrorCallback = void (*)(const char*, const void*, size_t, void*);

cl_context make_context(const cl_context_properties* properties, ErrorCallback notify,
                        void* user_data) {
  require_callback(notify != nullptr, user_data);
  const auto context = std::make_shared<Context>();
  context->properties = copy_properties(properties);
  std::set<cl_context_properties> seen;
  for (size_t i = 0; i + 1 < context->properties.size(); i += 2) {
    const cl_context_properties name = properties[i], value = properties[i + 1];
    require(seen.insert(name).second, CL_INVALID_PROPERTY, "a property is given twice");
    if (name == CL_CONTEXT_PLATFORM) {
      require(reinterpret_cast<cl_platform_id>(value) == the_platform(), CL_INVALID_PLATFORM,
              "that is no platform");
    } else if (name == CL_GL_CONTEXT_KHR) {
      throw Unsupported("sharing with OpenGL is not supported");
    } else {
      require(name == CL_CONTEXT_INTEROP_USER_SYNC, CL_INVALID_PROPERTY, "a property is unknown");
    }
  }
  // A new context is how a host recovers from a kernel that failed.
  api::platform().clear_fault();
  return context->hand_out();
}

cl_context create_context(const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* devices, ErrorCallback notify, void* user_data) {
  require(count > 0, CL_INVALID_VALUE, "a context needs a device");
  require_devices(count, devices);
  return make_context(properties, notify, user_data);
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type type,
                                    ErrorCallback notify, void* user_data) {
  require_device_type(type);
  return make_context(properties, notify, user_data);
}

void get_context_info(cl_context handle, cl_context_info what, size_t room, void* place,
                      size_t* size) {
  const auto context = get<Context>(handle);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_CONTEXT_REFERENCE_COUNT:
      return answer.value<cl_uint>(context->references());
    case CL_CONTEXT_NUM_DEVICES:
      return answer.value<cl_uint>(1);
    case CL_CONTEXT_DEVICES:
      return answer.value<cl_device_id>(the_device());
    case CL_CONTEXT_PROPERTIES:
      return answer.list<cl_context_properties>(context->properties);
    default:
      Answer::unknown();
  }
}

void set_context_destructor(cl_context handle, void (*notify)(cl_context, void*), void* user_data) {
  const auto context = get<Context>(handle);
  require(notify != nullptr, CL_INVALID_VALUE, "the callback is null");
  context->farewells.emplace_back([=] { notify(handle, user_data); });
}

}  // namespace

void call_all(const Farewells& farewells) {
  std::for_each(farewells.rbegin(), farewells.rend(), [](const auto& farewell) { farewell(); });
}

void require_same(const std::shared_ptr<Context>& one, const std::shared_ptr<Context>& other) {
  require(one == other, CL_INVALID_CONTEXT, "the objects belong to different contexts");
}

void bind_contexts(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateContext, create_context);
  GRIDLOCK_BIND(table, clCreateContextFromType, create_context_from_type);
  GRIDLOCK_BIND(table, clRetainContext, retain<Context>);
  GRIDLOCK_BIND(table, clReleaseContext, release<Context>);
  GRIDLOCK_BIND(table, clGetContextInfo, get_context_info);
  GRIDLOCK_BIND(table, clSetContextDestructorCallback, set_context_destructor);
}

}  // namespace gridlock::opencl
