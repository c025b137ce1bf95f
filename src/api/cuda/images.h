// Finds the PTX in whatever a program hands to the driver as a module.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>
#include <vector>

#include "ptx/bundle.h"

namespace gridlock::cuda {

// The image is PTX text, a fat binary, or the wrapper that nvcc puts around one. There is a text
// for each object file, to be linked by name. Both throw Unsupported if it has no PTX.
std::vector<std::string> ptx_in_image(const void* image);
// For the contents of a file, which can be no wrapper, and whose size is known.
std::vector<std::string> ptx_in_file(std::string_view contents);

// Fails the call if there is no such file.
std::string read_image(const char* path);

// The options of a load or a link steer an assembler that doesn't run here, so its logs are empty.
void clear_logs(unsigned count, const CUjit_option* options, void** values);

// For an input of the driver's linker, or of nvJitLink.
void add_to_link(ptx::Bundle& linked, std::string_view input);

}  // namespace gridlock::cuda
