find_package(nlohmann_json 3.10 REQUIRED)

# Checked processes load this part.
gridlock_folder(report
  SOURCES frames.cpp python_source.cpp records.cpp report.cpp sources.cpp tokens.cpp
    channel/record_file.cpp channel/record_reader.cpp filters/kernel_filter.cpp
    filters/suppressions.cpp formats/json.cpp
  USES gridlock_base)
target_link_libraries(gridlock_report PRIVATE nlohmann_json::nlohmann_json)
gridlock_embed(gridlock_report default_suppressions filters/default.supp)

# Only the command needs this part.
gridlock_folder(writers
  SOURCES formats/html.cpp formats/printable.cpp formats/repository.cpp formats/sarif.cpp
    formats/text.cpp formats/timeline_picture.cpp patch/edits.cpp patch/statements.cpp
  USES gridlock_report)
target_link_libraries(gridlock_writers PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(gridlock_writers PUBLIC GRIDLOCK_VERSION="${PROJECT_VERSION}")
gridlock_embed(gridlock_writers page_style formats/page.css)
