gridlock_folder(base)
