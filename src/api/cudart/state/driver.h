#pragma once

#include <string>

namespace gridlock::cudart {

// The newest form of a driver call in gridlock's libcuda, or null if CUDA has no such call.
void* driver_function(const std::string& name);

}  // namespace gridlock::cudart
