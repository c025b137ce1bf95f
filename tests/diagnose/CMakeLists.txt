gridlock_test(diagnose TIER unit SOURCES diagnosis_test.cpp wording_test.cpp USES gridlock_device)
