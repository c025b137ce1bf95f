// Finds the PTX in whatever a program hands to the driver as a module.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gridlock::cuda {

// The image is PTX text, a fat binary, or the wrapper that nvcc puts around one. There is a text
// for each object file, to be linked by name. Both throw Unsupported if it has no PTX.
std::vector<std::string> ptx_in_image(const void* image);
// For the contents of a file, which can be no wrapper, and whose size is known.
std::vector<std::string> ptx_in_file(std::string_view contents);

}  // namespace gridlock::cuda
