// The driver's descriptions of nodes that name a context or have several versions, to the core's.
#pragma once

#include "api/cuda/launches.h"
#include "api/driver/call.h"

namespace gridlock::driver {

// With the function that its kernel stands for.
CUDA_KERNEL_NODE_PARAMS resolved(CUDA_KERNEL_NODE_PARAMS kernel);
Node any_node(CUgraphNodeParams& any);

}  // namespace gridlock::driver
