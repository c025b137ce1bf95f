gridlock_stand_in(cuda VERSIONS 1 UNVERSIONED SOURCES driver_calls.cpp USES gridlock_cuda)
