#include "api/driver/nodes.h"

#include <bit>

#include "api/cuda/conditions.h"
#include "api/cuda/libraries.h"
#include "api/cuda/memory.h"
#include "api/cuda/transfers.h"
#include "base/unsupported.h"

namespace gridlock::driver {

CUDA_KERNEL_NODE_PARAMS resolved(CUDA_KERNEL_NODE_PARAMS kernel) {
  kernel.func = kernel.func != nullptr ? function_of(kernel.func)
                                       : function_in(context_of(kernel.ctx), kernel.kern);
  return kernel;
}

Node any_node(CUgraphNodeParams& any) {
  switch (any.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernel_node(core(), resolved(std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(any.kernel)));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return copy_node(core(), any.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return memset_node(core(), {any.memset.dst, any.memset.pitch, any.memset.value,
                                  any.memset.elementSize, any.memset.width, any.memset.height});
    case CU_GRAPH_NODE_TYPE_HOST:
      return host_node(core(), {any.host.fn, any.host.userData});
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return child_node(core().graphs[any.graph.graph]);
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return {};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return event_node(core(), any.type, any.eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return event_node(core(), any.type, any.eventRecord.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return allocation_node(context(), any.alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return free_node(core(), any.free.dptr);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return conditional_node(context_of(any.conditional.ctx), any.conditional.handle,
                              any.conditional.type, any.conditional.size);
    default:
      throw Unsupported("a graph's nodes for semaphores and memory operations are not supported");
  }
}

}  // namespace gridlock::driver
