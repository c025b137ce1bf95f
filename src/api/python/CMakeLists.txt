# What python/gridlock_hooks calls.
gridlock_shared_library(python SOURCES operators.cpp process_calls.cpp USES gridlock_driver)
