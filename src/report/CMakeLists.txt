find_package(nlohmann_json 3.10 REQUIRED)

# Checked processes load this part.
gridlock_folder(report
  SOURCES frames.cpp json.cpp kernel_filter.cpp record_file.cpp record_reader.cpp
    records.cpp report.cpp sources.cpp suppressions.cpp
  USES gridlock_base)
target_link_libraries(gridlock_report PRIVATE nlohmann_json::nlohmann_json)
gridlock_embed(gridlock_report default_suppressions default.supp)

# Only the command needs this part.
gridlock_folder(writers
  SOURCES edits.cpp html.cpp printable.cpp sarif.cpp statements.cpp text.cpp timeline_picture.cpp
  USES gridlock_report)
target_link_libraries(gridlock_writers PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(gridlock_writers PUBLIC GRIDLOCK_VERSION="${PROJECT_VERSION}")
gridlock_embed(gridlock_writers page_style page.css)
