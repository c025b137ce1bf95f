gridlock_folder(check VECTORIZED USES gridlock_machine)
