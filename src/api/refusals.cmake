# Run as a script: writes OUTPUT, in which each function that the toolkit's LIBRARY exports or its
# HEADER declares, and each name in EXTRA, stops the check. They are weak, so a real definition
# takes their place.
set(names ${EXTRA})
if(LIBRARY)
  execute_process(COMMAND ${NM} -D --defined-only ${LIBRARY}
                  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T (__cuda|cu|nv|nccl)[A-Za-z0-9_]+" exported "${symbols}")
  list(TRANSFORM exported REPLACE "^ T " "")
  list(APPEND names ${exported})
endif()
if(HEADER)
  file(READ ${HEADER} source)
  # A declared name, or one that a macro puts in its place.
  string(REGEX MATCHALL "(CUDAAPI|#define cu[A-Za-z0-9_]+)[ \n]+cu[A-Za-z0-9_]+" declared "${source}")
  list(TRANSFORM declared REPLACE ".*[ \n]" "")
  string(REGEX MATCHALL "__CUDA_API_PT(DS|SZ)\\(cu[A-Za-z0-9_]+" per_thread "${source}")
  list(TRANSFORM per_thread REPLACE ".*PTDS\\((.*)" "\\1_ptds")
  list(TRANSFORM per_thread REPLACE ".*PTSZ\\((.*)" "\\1_ptsz")
  list(APPEND names ${declared} ${per_thread})
  list(TRANSFORM per_thread REPLACE "_pt(ds|sz)$" "")
  list(APPEND names ${per_thread})
endif()
list(REMOVE_DUPLICATES names)

set(text "#include <string_view>\n")
string(APPEND text "namespace gridlock::api {\n[[noreturn]] void refuse(std::string_view call);\n}\n")
string(APPEND text "[[maybe_unused]] static void refuse(const char* call) { gridlock::api::refuse(call); }\n")
foreach(name ${names})
  string(REGEX REPLACE "(_v[0-9]|_ptsz|_ptds)+$" "" as_written ${name})
  string(APPEND text "extern \"C\" [[gnu::weak]] void ${name}() { refuse(\"${as_written}\"); }\n")
endforeach()
file(WRITE ${OUTPUT} "${text}")
