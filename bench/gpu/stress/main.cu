// Runs each primitive for many rounds and checks the data that it protects: 10^7 rounds on a GPU,
// or a few under gridlock.
//
//   stress [rounds=N] [grid=XxYxZ] [block=XxYxZ] [leaves=N] SCENARIO... [more of the same]
//
// A setting holds for the scenarios after it. The scenario "all" is each that needs only one GPU.
#include "command.cuh"

int main(int count, char** arguments) { run_stress({arguments + 1, arguments + count}); }
