find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)

gridlock_folder(device
  USES gridlock_diagnose gridlock_memory gridlock_ptx gridlock_report PkgConfig::libdw
       ${CMAKE_DL_LIBS})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  find_library(ZYDIS_LIBRARY Zydis REQUIRED)
  target_link_libraries(gridlock_device PRIVATE ${ZYDIS_LIBRARY})
endif()
