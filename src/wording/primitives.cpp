#include "wording/primitives.h"

#include <fmt/core.h>

namespace gridlock::wording {
namespace {

using diagnose::Primitive;

struct Offer {
  std::string_view name;
  std::vector<std::string> example;
};

std::optional<Offer> in_cuda(Primitive primitive) {
  switch (primitive) {
    case Primitive::kGridBarrier:
      return Offer{"gridlock::grid_barrier",
                   {"#include <gridlock/grid_barrier.cuh>",
                    "__device__ gridlock::grid_barrier::state barrier_state;",
                    "gridlock::grid_barrier barrier(barrier_state);  // once, in the kernel",
                    "barrier.sync();  // in every thread, wherever the blocks must meet"}};
    case Primitive::kMutex:
      return Offer{"gridlock::mutex",
                   {"#include <gridlock/mutex.cuh>", "__device__ gridlock::mutex lock;",
                    "lock.with_lock([&] { /* the guarded code */ });"}};
    case Primitive::kSignal:
      return Offer{"gridlock::signal",
                   {"#include <gridlock/signal.cuh>", "__device__ gridlock::signal<> ready;",
                    "ready.publish(step);  // after writing the data; step is 1, 2, 3, ...",
                    "ready.wait(step);     // before reading it"}};
    case Primitive::kLastBlock:
      return Offer{"gridlock::last_block",
                   {"#include <gridlock/last_block.cuh>", "__device__ gridlock::last_block finish;",
                    "if (finish.arrive()) { /* all blocks' results can be read here */ }"}};
    case Primitive::kClimb:
      return Offer{"gridlock::climb",
                   {"#include <gridlock/climb.cuh>",
                    "gridlock::climb(parent_of_leaf, arrivals, [&](unsigned node) {",
                    "  /* combine the two children of node */",
                    "  return parent_of(node);  // gridlock::no_node at the root", "});"}};
    default:
      return std::nullopt;
  }
}

std::optional<Offer> in_opencl(Primitive primitive) {
  const std::string include = "#include <gridlock/opencl_c.h>";
  switch (primitive) {
    case Primitive::kMutex:
      return Offer{"GRIDLOCK_CRITICAL",
                   {include, "GRIDLOCK_CRITICAL(lock) { /* the guarded code */ }"}};
    case Primitive::kLastBlock:
      return Offer{
          "gridlock_last_group",
          {include, "if (gridlock_last_group(arrivals, is_last)) { /* read all results */ }"}};
    case Primitive::kClimb:
      return Offer{
          "gridlock_climb",
          {include, "while ((node = gridlock_climb(node, parent, arrivals)) != GRIDLOCK_NO_NODE) {",
           "  /* combine the two children of node */", "}"}};
    default:
      return std::nullopt;
  }
}

}  // namespace

void offer_primitive(const Narrator& narrator, Primitive primitive, std::string_view link,
                     report::Fix& fix) {
  std::optional<Offer> offer = narrator.opencl()                      ? in_opencl(primitive)
                               : narrator.dialect() == Dialect::kCuda ? in_cuda(primitive)
                                                                      : std::nullopt;
  if (!offer) return;
  const std::string clause = fmt::format("{} {}", link, offer->name);
  // "Verified" follows the text, and speaks only of the edits.
  if (fix.verified) {
    fix.example = {fmt::format("// Or {}:", clause)};
  } else {
    fix.text += fmt::format("; or {}", clause);
  }
  fix.example.insert(fix.example.end(), offer->example.begin(), offer->example.end());
}

void offer_resident_launch(const Narrator& narrator, report::Fix& fix) {
  if (narrator.dialect() != Dialect::kCuda) return;
  fix.text += "; gridlock::launch_resident picks that number";
  fix.example = {
      "#include <gridlock/launch_resident.cuh>",
      "gridlock::launch_resident(kernel, {gridlock::whole_gpu, threads}, arguments...);"};
}

}  // namespace gridlock::wording
