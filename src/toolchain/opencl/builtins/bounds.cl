// See member_bounds.h. For a constant index that is in bounds, nothing is left of it.
void __check_member_index(long index, uint length) {
  if ((ulong)index >= length) __asm__ volatile("gridlock.overrun %0, %1;" ::"l"(index), "r"(length));
}
