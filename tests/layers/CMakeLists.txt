gridlock_test(layers TIER unit SOURCES layers_test.cpp USES gridlock_base)
