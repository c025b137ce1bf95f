gridlock_folder(memory SOURCES address_space.cpp defined_bytes.cpp pages.cpp)
