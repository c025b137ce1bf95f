gridlock_folder(check VECTORIZED
  SOURCES barrier_check.cpp copy_order.cpp fence_relay.cpp footprint_recorder.cpp happens_before.cpp
          knowledge.cpp line_recorder.cpp peer_exit_check.cpp race_detector.cpp race_rules.cpp
          shadow.cpp speculation.cpp
  USES gridlock_machine)
