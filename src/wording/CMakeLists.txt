gridlock_folder(wording USES gridlock_diagnose)
