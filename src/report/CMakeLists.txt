gridlock_folder(report SOURCES files.cpp frames.cpp)
