gridlock_folder(device
  USES gridlock_host gridlock_diagnose gridlock_memory gridlock_ptx gridlock_report)
