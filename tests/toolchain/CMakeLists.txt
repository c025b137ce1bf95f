gridlock_test(toolchain SOURCES toolchain_test.cpp USES gridlock_toolchain)
