add_subdirectory(instructions)

gridlock_folder(decode
  SOURCES decode/compile.cpp decode/layout.cpp decode/lowering.cpp decode/operands.cpp
          decode/program_builder.cpp decode/registers.cpp decode/simplify.cpp decode/values.cpp
          instruction_set.cpp instructions/control.cpp instructions/builtins.cpp
          instructions/format.cpp instructions/modifiers.cpp module.cpp program.cpp site.cpp
  USES gridlock_arithmetic gridlock_machine)

gridlock_folder(machine VECTORIZED
  SOURCES access.cpp barriers.cpp block.cpp calls.cpp grid.cpp groups.cpp hang.cpp interpreter.cpp
          l1_cache.cpp lanes.cpp offsets.cpp scheduler.cpp spin.cpp undefined.cpp warp_sync.cpp
          instructions/address.cpp instructions/async_copy.cpp instructions/atomic.cpp
          instructions/barrier.cpp instructions/load_store.cpp instructions/mbarrier.cpp
          instructions/plumbing.cpp instructions/shuffle.cpp instructions/untold_load.cpp
  USES gridlock_decode gridlock_memory gridlock_ptx gridlock_report)
# One library in three parts, of which only the running ones need the vectorizer's time.
target_link_libraries(gridlock_arithmetic PUBLIC gridlock_machine)
