gridlock_folder(run VECTORIZED USES gridlock_check)
