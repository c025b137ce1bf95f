add_library(model_support STATIC pipelines.cpp programs.cpp reference.cpp)
target_include_directories(model_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(model_support PUBLIC gridlock_device)

gridlock_test(model TIER model
  SOURCES interpreter_test.cpp loading_rows_test.cpp races_test.cpp shortcuts_test.cpp structures_test.cpp USES model_support)
gridlock_test(stream_model TIER model SOURCES stream_programs.cpp streams_test.cpp USES gridlock_cuda)
