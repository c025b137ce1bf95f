// The table through which the standard loader calls gridlock.
#include <new>
#include <utility>

#include "api/common/exports.h"
#include "api/common/process.h"
#include "api/opencl/entry.h"

namespace gridlock::opencl {
namespace {

template <CallName name, class Result, class... Arguments>
void bind_refusal(Result (*&entry)(Arguments...)) {
  entry = [](Arguments...) -> Result { api::refuse(name.text); };
}

void bind_refusals(cl_icd_dispatch& table) {
#define REFUSE(name) bind_refusal<#name>(table.name)
  REFUSE(clCreatePipe);
  REFUSE(clGetPipeInfo);
  REFUSE(clEnqueueNativeKernel);
  REFUSE(clSetCommandQueueProperty);
  REFUSE(clSetDefaultDeviceCommandQueue);
  REFUSE(clCreateProgramWithIL);
  REFUSE(clSetProgramSpecializationConstant);
  REFUSE(clSetProgramReleaseCallback);
  REFUSE(clGetKernelSubGroupInfo);
  REFUSE(clGetKernelSubGroupInfoKHR);
  REFUSE(clGetDeviceAndHostTimer);
  REFUSE(clGetHostTimer);
  REFUSE(clCreateSubDevicesEXT);
  REFUSE(clCreateFromGLBuffer);
  REFUSE(clCreateFromGLTexture);
  REFUSE(clCreateFromGLTexture2D);
  REFUSE(clCreateFromGLTexture3D);
  REFUSE(clCreateFromGLRenderbuffer);
  REFUSE(clGetGLObjectInfo);
  REFUSE(clGetGLTextureInfo);
  REFUSE(clGetGLContextInfoKHR);
  REFUSE(clEnqueueAcquireGLObjects);
  REFUSE(clEnqueueReleaseGLObjects);
  REFUSE(clCreateEventFromGLsyncKHR);
  REFUSE(clCreateFromEGLImageKHR);
  REFUSE(clEnqueueAcquireEGLObjectsKHR);
  REFUSE(clEnqueueReleaseEGLObjectsKHR);
  REFUSE(clCreateEventFromEGLSyncKHR);
#undef REFUSE
}

void* find_extension(const char* name) {
  const std::string_view wanted = name != nullptr ? name : "";
  const cl_icd_dispatch& table = dispatch_table();
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(table.clGetPlatformIDs);
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(table.clGetPlatformInfo);
  return nullptr;
}

cl_icd_dispatch make_table() {
  cl_icd_dispatch table{};
  for (const auto bind :
       {bind_buffers, bind_builds, bind_contexts, bind_device_info, bind_events, bind_image_formats,
        bind_image_transfers, bind_images, bind_kernels, bind_maps, bind_platform, bind_programs,
        bind_queues, bind_ranges, bind_samplers, bind_svm, bind_transfers, bind_refusals}) {
    bind(table);
  }
  table.clGetExtensionFunctionAddress = find_extension;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char* name) {
    return find_extension(name);
  };
  return table;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {CL_OUT_OF_HOST_MEMORY, "the host has no memory left"};
  } catch (const Unsupported& reason) {
    api::stop(reason);
  } catch (const std::exception& failure) {
    api::stop(Unsupported(failure.what()));
  }
}

}  // namespace

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = make_table();
  return table;
}

Error caught() {
  Error error = current_error();
  api::call_did_harm(api::Call::name(), name_of_error(error.code), error.reason, api::Call::line(),
                     error.harm);
  return error;
}

cl_int caught_code() {
  Error error = current_error();
  // With no reason, the code is an answer, or follows from something already reported.
  if (!error.reason.empty()) {
    api::call_failed(api::Call::name(), name_of_error(error.code), std::move(error.reason),
                     std::move(error.harm));
  }
  return error.code;
}

}  // namespace gridlock::opencl

extern "C" {

void* clGetExtensionFunctionAddress(const char* name) {
  return gridlock::opencl::find_extension(name);
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return gridlock::opencl::dispatch_table().clGetPlatformIDs(room, platforms, count);
}
}
