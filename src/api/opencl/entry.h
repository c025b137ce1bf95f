// Turns a function that throws Error into an entry of the dispatch table. One that returns nothing
// gives its code as the result; one that returns a pointer gains the last parameter for it.
#pragma once

#include <CL/cl_icd.h>

#include <algorithm>
#include <string_view>

#include "api/common/call.h"
#include "api/opencl/error.h"
#include "api/opencl/object.h"

namespace gridlock::opencl {

template <size_t size>
struct CallName {
  constexpr CallName(const char (&literal)[size]) { std::copy_n(literal, size, text); }
  char text[size];
};

// In a handler: the Error that stands for the exception, whose harm it reports. With none, it stops
// the check.
Error caught();
// Likewise, for a code that the host could drop.
cl_int caught_code();

template <CallName name, auto function>
struct Entry;

template <CallName name, class... Arguments, void (*function)(Arguments...)>
struct Entry<name, function> {
  static cl_int call(Arguments... arguments) {
    const api::Call call(name.text);
    try {
      function(arguments...);
      return CL_SUCCESS;
    } catch (...) {
      return caught_code();
    }
  }
};

template <CallName name, class Result, class... Arguments, Result* (*function)(Arguments...)>
struct Entry<name, function> {
  static Result* call(Arguments... arguments, cl_int* code) {
    const api::Call call(name.text);
    Error outcome{CL_SUCCESS, {}};
    try {
      outcome.result = function(arguments...);
    } catch (...) {
      outcome = caught();
    }
    if (code != nullptr) *code = outcome.code;
    return static_cast<Result*>(outcome.result);
  }
};

#define GRIDLOCK_BIND(table, name, function) (table).name = &Entry<#name, function>::call

// Each file adds its own calls.
void bind_buffers(cl_icd_dispatch& table);
void bind_builds(cl_icd_dispatch& table);
void bind_contexts(cl_icd_dispatch& table);
void bind_device_info(cl_icd_dispatch& table);
void bind_events(cl_icd_dispatch& table);
void bind_image_formats(cl_icd_dispatch& table);
void bind_image_transfers(cl_icd_dispatch& table);
void bind_images(cl_icd_dispatch& table);
void bind_kernels(cl_icd_dispatch& table);
void bind_maps(cl_icd_dispatch& table);
void bind_platform(cl_icd_dispatch& table);
void bind_programs(cl_icd_dispatch& table);
void bind_queues(cl_icd_dispatch& table);
void bind_ranges(cl_icd_dispatch& table);
void bind_samplers(cl_icd_dispatch& table);
void bind_svm(cl_icd_dispatch& table);
void bind_transfers(cl_icd_dispatch& table);

const cl_icd_dispatch& dispatch_table();

}  // namespace gridlock::opencl
