gridlock_folder(memory SOURCES address_space.cpp arena.cpp defined_bytes.cpp heap.cpp pages.cpp undo_log.cpp)
