gridlock_folder(diagnose
  SOURCES causes.cpp checker.cpp describe_fault.cpp describe_hang.cpp describe_race.cpp
          describe_remedies.cpp experiments.cpp narrator.cpp parameters.cpp placement.cpp
          remedies.cpp runner.cpp symptom.cpp thread_pool.cpp timelines.cpp watches.cpp
  USES gridlock_check)
