#include "machine/instructions/instruction_set.h"

#include "machine/instructions/arithmetic/formulas.h"
#include "machine/port/port.h"

namespace gridlock::machine {

const InstructionSet& instruction_set() {
  using namespace arithmetic;
  // Never destroyed: work that is still queued at exit is decoded after static destructors start.
  static const InstructionSet& set = *new InstructionSet(
      std::array{move_forms(),       integer_forms(),    carry_forms(),       bit_forms(),
                 compare_forms(),    float_forms(),      approximate_forms(), half_forms(),
                 convert_forms(),    video_forms(),      matrix_forms(),      matrix_memory_forms(),
                 load_store_forms(), atomic_forms(),     address_forms(),     barrier_forms(),
                 mbarrier_forms(),   async_copy_forms(), warp_forms(),        control_forms(),
                 opencl_forms(),     texture_forms(),    surface_forms(),     bulk_copy_forms(),
                 tensor_map_forms(), warpgroup_forms()},
      intrinsics());
  return set;
}

const std::vector<native::Formula>& formulas() {
  using namespace arithmetic;
  static const Formulas& all = *[] {
    auto* const joined = new Formulas;
    for (const auto family : {intrinsic_formulas, move_formulas, integer_formulas, bit_formulas,
                              compare_formulas, float_formulas, approximate_formulas, half_formulas,
                              convert_formulas, port::load_formulas})
      std::ranges::move(family(), std::back_inserter(*joined));
    return joined;
  }();
  return all;
}

}  // namespace gridlock::machine
