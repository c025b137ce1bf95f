# What python/gridlock_hooks calls, to run a framework's own operators on the CPU.
gridlock_shared_library(operators SOURCES operators.cpp USES gridlock_driver)
