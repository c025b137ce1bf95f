gridlock_test(run TIER unit SOURCES port_test.cpp rounds_test.cpp runner_test.cpp USES gridlock_run)
