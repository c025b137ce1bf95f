# The layout is fixed, because the command finds its libraries from its own path.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/gridlock DESTINATION include)
install(TARGETS gridlock_library EXPORT gridlockTargets)
install(FILES LICENSE DESTINATION share/doc/gridlock RENAME copyright)
install(FILES README.md DESTINATION share/doc/gridlock)
install(DIRECTORY docs DESTINATION share/doc/gridlock)

write_basic_package_version_file(gridlockConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(EXPORT gridlockTargets NAMESPACE gridlock:: DESTINATION lib/cmake/gridlock)
install(FILES cmake/gridlockConfig.cmake cmake/gridlock_add_test.cmake
  ${PROJECT_BINARY_DIR}/gridlockConfigVersion.cmake DESTINATION lib/cmake/gridlock)

if(NOT GRIDLOCK_BUILD_CHECKER)
  return()
endif()

set_target_properties(gridlock PROPERTIES EXPORT_NAME command)
install(TARGETS gridlock EXPORT gridlockTargets RUNTIME DESTINATION bin)
install(TARGETS gridlock_redirect ${GRIDLOCK_API_LIBRARIES} LIBRARY DESTINATION lib/gridlock)
install(FILES packaging/gridlock.1 DESTINATION share/man/man1)
install(FILES packaging/gridlock.bash DESTINATION share/bash-completion/completions RENAME gridlock)
install(FILES packaging/gridlock.zsh DESTINATION share/zsh/vendor-completions RENAME _gridlock)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The gridlock project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A built CUDA program needs none of these; sources, OpenCL kernels and cuBLAS calls do.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "g++, clang-19, llvm-19, libclc-19, ocl-icd-opencl-dev, opencl-clhpp-headers, libopenblas0")
include(CPack)
