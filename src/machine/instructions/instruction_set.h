// Every instruction that the machine runs. Each family has one source file, which ends with its
// rows of the table.
#pragma once

#include "isa/instruction_set.h"
#include "isa/native/compiled_rows.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

const InstructionSet& instruction_set();
// For the handlers of the commonest arithmetic.
const std::vector<native::Formula>& formulas();

namespace arithmetic {
Forms move_forms();
Forms integer_forms();
Forms carry_forms();
Forms bit_forms();
Forms compare_forms();
Forms float_forms();
Forms approximate_forms();
Forms half_forms();
Forms convert_forms();
Forms video_forms();
Forms matrix_forms();
Forms matrix_memory_forms();
Forms warpgroup_forms();
}  // namespace arithmetic

Forms load_store_forms();
Forms atomic_forms();
Forms address_forms();
Forms barrier_forms();
Forms mbarrier_forms();
Forms async_copy_forms();
Forms bulk_copy_forms();
Forms tensor_map_forms();
Forms warp_forms();
Forms control_forms();
Forms opencl_forms();
Forms texture_forms();
Forms surface_forms();

Intrinsics intrinsics();
std::vector<native::Formula> intrinsic_formulas();

}  // namespace gridlock::machine
