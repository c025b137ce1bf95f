# Gives gridlock::gridlock (the library), gridlock::command and gridlock_add_test().
include(${CMAKE_CURRENT_LIST_DIR}/gridlockTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gridlock_add_test.cmake)
