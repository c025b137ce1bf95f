gridlock_folder(test_support SOURCES gridlock.cpp USES gridlock_toolchain GTest::gtest)
target_include_directories(gridlock_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(gridlock_test_support PUBLIC GRIDLOCK_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
add_dependencies(gridlock_test_support gridlock)
