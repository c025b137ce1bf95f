gridlock_test(isa TIER unit SOURCES decode_test.cpp vectors_test.cpp USES gridlock_machine)
