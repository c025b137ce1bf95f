# Run as a script: writes OUTPUT, the table of one stand-in library, whose rows exports.h explains.
#   LIBRARY   the toolkit's library: all that it exports is exported
#   VERSIONS  a header of the driver's typedefs: all that it has is exported, and can be looked up
#   ERRORS    a header with the library's enum of errors
#   EXTRA     more symbols to export
# Each may be empty. A symbol that no source defines stops the check when it is called.
cmake_minimum_required(VERSION 3.22)

set(symbols ${EXTRA})
if(LIBRARY)
  execute_process(COMMAND ${NM} -D --defined-only ${LIBRARY}
                  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " [TW] (__cuda|cu|nv|nccl)[A-Za-z0-9_]+" exported "${listing}")
  list(TRANSFORM exported REPLACE "^ [TW] " "")
  list(APPEND symbols ${exported})
endif()

# PFN_cuMemAlloc_v2000 and PFN_cuMemAlloc_v3020 are the types of cuMemAlloc and cuMemAlloc_v2: the
# nth form of a call has the suffix _vn. A per-thread form belongs to the last form before it.
if(VERSIONS)
  file(READ ${VERSIONS} source)
  string(REGEX MATCHALL "\\*PFN_cu[A-Za-z0-9]+_v[0-9]+(_pt[dsz]+)?" types "${source}")
  list(REMOVE_DUPLICATES types)
  list(SORT types COMPARE NATURAL)
  foreach(type ${types})
    string(REGEX MATCH "PFN_([A-Za-z0-9]+)_v([0-9]+)(.*)" type ${type})
    set(call ${CMAKE_MATCH_1})
    set(since ${CMAKE_MATCH_2})
    set(suffix "${CMAKE_MATCH_3}")
    set(is_per_thread true)
    if(NOT suffix)
      set(is_per_thread false)
      math(EXPR forms_${call} "0${forms_${call}} + 1")
    endif()
    set(symbol ${call})
    if(forms_${call} GREATER 1)
      string(APPEND symbol _v${forms_${call}})
    endif()
    list(APPEND symbols ${symbol}${suffix})
    string(APPEND entry_points
      "{\"${call}\", ${since}, ${is_per_thread}, reinterpret_cast<void (*)()>(${symbol}${suffix})},\n")
  endforeach()
endif()

if(ERRORS)
  file(READ ${ERRORS} source)
  string(REGEX MATCHALL "\n +(CUDA_SUCCESS|CUDA_ERROR_|cudaSuccess|cudaError)[A-Za-z0-9_]* += +[0-9]+"
         errors "${source}")
  list(TRANSFORM errors REPLACE "\n +([^ ]+) += +([0-9]+)" "{\\2, \"\\1\"},\n")
  list(JOIN errors "" error_names)
endif()

set(per_thread ${symbols})
list(FILTER per_thread INCLUDE REGEX "_pt(ds|sz)$")
list(REMOVE_DUPLICATES per_thread)
list(TRANSFORM symbols REPLACE "_pt(ds|sz)$" "")
list(REMOVE_DUPLICATES symbols)

set(text "#include \"api/common/exports.h\"\n")
foreach(symbol ${symbols})
  string(REGEX REPLACE "_v[0-9]$" "" call ${symbol})
  string(APPEND text "GRIDLOCK_REFUSAL(${symbol}, \"${call}\")\n")
endforeach()
foreach(symbol ${per_thread})
  string(REGEX REPLACE "_pt(ds|sz)$" "" plain ${symbol})
  string(APPEND text "GRIDLOCK_PER_THREAD(${symbol}, ${plain})\n")
endforeach()

macro(append_table type name)
  if(${name})
    string(APPEND text "std::span<const gridlock::api::${type}> gridlock::api::${name}() {\n"
                       "static const ${type} rows[] = {\n${${name}}};\nreturn rows;\n}\n")
  endif()
endmacro()
append_table(EntryPoint entry_points)
append_table(ErrorName error_names)
file(WRITE ${OUTPUT} "${text}")
