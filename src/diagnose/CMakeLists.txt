gridlock_folder(diagnose USES gridlock_run)
