gridlock_test(toolchain TIER unit SOURCES toolchain_test.cpp USES gridlock_toolchain)
