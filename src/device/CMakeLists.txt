gridlock_folder(device
  USES gridlock_host gridlock_wording gridlock_memory gridlock_ptx gridlock_report)
