gridlock_folder(run USES gridlock_check)
