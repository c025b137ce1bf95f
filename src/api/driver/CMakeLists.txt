# A toolkit from wheels has no driver library, not even a stub.
gridlock_stand_in(cuda VERSIONS 1 UNVERSIONED HEADER cuda.h SOURCES driver_calls.cpp USES gridlock_cuda)
