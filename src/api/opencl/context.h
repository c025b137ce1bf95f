#pragma once

#include <functional>
#include <vector>

#include "api/opencl/object.h"

namespace gridlock::opencl {

// What the host wants called when an object has gone; the last one given is called first.
using Farewells = std::vector<std::function<void()>>;
void call_all(const Farewells& farewells);

struct Context : ObjectOf<cl_context, CL_INVALID_CONTEXT> {
  ~Context() override { call_all(farewells); }

  std::vector<cl_context_properties> properties;
  Farewells farewells;
  unsigned open_user_events = 0;  // while there are any, commands may run in any order
};

void require_same(const std::shared_ptr<Context>& one, const std::shared_ptr<Context>& other);

// A list of names and values as the host gave it, with the zero that ends it; empty for null.
template <class Property>
std::vector<Property> copy_properties(const Property* list) {
  if (list == nullptr) return {};
  const Property* end = list;
  while (*end != 0) end += 2;
  return {list, end + 1};
}

}  // namespace gridlock::opencl
