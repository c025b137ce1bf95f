find_path(GRIDLOCK_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)

gridlock_folder(isa USES gridlock_memory gridlock_ptx gridlock_report)
target_include_directories(gridlock_isa SYSTEM PUBLIC ${GRIDLOCK_HIGHWAY_INCLUDE})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  find_path(GRIDLOCK_XBYAK_INCLUDE xbyak/xbyak.h REQUIRED)
  target_include_directories(gridlock_isa SYSTEM PRIVATE ${GRIDLOCK_XBYAK_INCLUDE})
endif()
set_source_files_properties(vectors.cpp PROPERTIES COMPILE_OPTIONS -O3)
