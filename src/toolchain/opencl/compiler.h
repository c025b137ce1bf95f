// OpenCL C to PTX, in the two steps that OpenCL has. Both are cached.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "toolchain/cache.h"
#include "toolchain/opencl/options.h"
#include "toolchain/opencl/signatures.h"
#include "toolchain/opencl/tools.h"

namespace gridlock::toolchain::opencl {

// Text that a host passed as a string.
struct Source {
  std::string text{};
  std::string included_as{};  // for a header
};

// What stands for its file in logs and reports. It depends on the text alone.
std::string name_of(const Source& source);

struct Compiled {
  std::string ir;  // LLVM's, as text
  std::string log;
};

struct Linked {
  std::string ptx;
  std::vector<Signature> kernels;
};

// The program is at fault; what() is the log. Any other exception is the fault of a tool.
class BuildFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The OpenCL C extensions and optional features that programs may use.
inline constexpr std::string_view kExtensions[] = {"cl_khr_3d_image_writes",
                                                   "cl_khr_byte_addressable_store",
                                                   "cl_khr_fp64",
                                                   "cl_khr_global_int32_base_atomics",
                                                   "cl_khr_global_int32_extended_atomics",
                                                   "cl_khr_local_int32_base_atomics",
                                                   "cl_khr_local_int32_extended_atomics",
                                                   "cl_khr_int64_base_atomics",
                                                   "cl_khr_int64_extended_atomics"};
inline constexpr std::string_view kFeatures[] = {"__opencl_c_3d_image_writes",
                                                 "__opencl_c_atomic_order_acq_rel",
                                                 "__opencl_c_atomic_order_seq_cst",
                                                 "__opencl_c_atomic_scope_all_devices",
                                                 "__opencl_c_atomic_scope_device",
                                                 "__opencl_c_fp64",
                                                 "__opencl_c_generic_address_space",
                                                 "__opencl_c_images",
                                                 "__opencl_c_int64",
                                                 "__opencl_c_program_scope_global_variables",
                                                 "__opencl_c_read_write_images",
                                                 "__opencl_c_work_group_collective_functions"};

class Compiler {
 public:
  explicit Compiler(Cache cache = Cache());

  Compiled compile(const Source& source, std::span<const Source> headers,
                   const Options& options) const;
  Linked link(std::span<const std::string> irs) const;

 private:
  Compiled compile_as(const std::string& standard, const Source& source,
                      std::span<const Source> headers, const Options& options) const;
  Cache::Entry builtins() const;

  Cache cache_;
  Tools tools_;
};

}  // namespace gridlock::toolchain::opencl
