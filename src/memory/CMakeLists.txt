gridlock_folder(memory USES gridlock_base)
