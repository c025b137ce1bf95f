#include "model/programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "model/dice.h"

namespace gridlock::model {
namespace {

using Lines = std::vector<std::string>;

// %mine, %slot and %result are the thread's own word of data, of shared memory and of out.
constexpr std::string_view kPrologue =
    ".version 8.7 .target sm_90 .address_size 64 "
    ".entry k(.param .u64 data, .param .u64 flags, .param .u64 out) { "
    ".shared .align 16 .b8 tile[4096]; .shared .align 16 .b8 signals[32]; "
    ".reg .b32 %thread, %block, %lane, %warp, %id, %tile, %slot, %sum, %r<8>; "
    ".reg .b64 %data, %flags, %out, %mine, %result, %a<4>; .reg .pred %first, %p<4>; "
    "ld.param.u64 %data, [data]; ld.param.u64 %flags, [flags]; ld.param.u64 %out, [out]; "
    "mov.u32 %thread, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %r0, %ntid.x; "
    "and.b32 %lane, %thread, 31; shr.u32 %warp, %thread, 5; mad.lo.u32 %id, %block, %r0, %thread; "
    "mov.u32 %tile, tile; mad.lo.u32 %slot, %thread, 4, %tile; mad.wide.u32 %mine, %id, 4, %data; "
    "mad.wide.u32 %result, %id, 4, %out; setp.eq.u32 %first, %thread, 0; mov.u32 %sum, 0;\n";

constexpr std::array kScopes{"cta", "cluster", "gpu", "sys"};
constexpr u32 kGpuScope = 2;

// One way to write or to read a flag.
struct Way {
  std::string qualifiers;
  std::string fence;  // before a write, or after a read
  bool orders;
  u32 scope;  // the narrower of the access's and the fence's
};

std::vector<Way> ways_to(std::string_view order) {
  std::vector<Way> ways{{"volatile", "", false, 3}, {"volatile", "membar.gl;", true, kGpuScope}};
  for (u32 scope = 0; scope < kScopes.size(); ++scope) {
    const std::string relaxed = fmt::format("relaxed.{}", kScopes[scope]);
    ways.push_back({relaxed, "", false, scope});
    ways.push_back({fmt::format("{}.{}", order, kScopes[scope]), "", true, scope});
    if (scope < kGpuScope) ways.push_back({relaxed, "fence.acq_rel.gpu;", true, scope});
    for (const std::string_view fence : {"sc", "acq_rel", "release", "acquire"}) {
      ways.push_back({"relaxed.sys", fmt::format("fence.{}.{};", fence, kScopes[scope]),
                      fence == order || fence == "sc" || fence == "acq_rel", scope});
    }
  }
  return ways;
}

std::string signal(const Way& way, u32 flag, u32 value = 1) {
  return fmt::format("{} st.{}.global.u32 [%flags+{}], {};", way.fence, way.qualifiers, 4 * flag,
                     value);
}

std::string spin(const Way& way, const std::string& read, u32 value) {
  return fmt::format("{{ AGAIN: {} setp.ne.u32 %p0, %r0, {}; @%p0 bra AGAIN; }} {}", read, value,
                     way.fence);
}

std::string await(const Way& way, u32 flag, u32 value = 1) {
  return spin(way, fmt::format("ld.{}.global.u32 %r0, [%flags+{}];", way.qualifiers, 4 * flag),
              value);
}

// A read-modify-write of flag 0, repeated until it finds `expected`.
std::string swap(const Way& way, u32 expected, u32 value) {
  const std::string qualifiers = way.qualifiers == "volatile" ? "relaxed.sys" : way.qualifiers;
  return spin(
      way,
      fmt::format("atom.{}.global.cas.b32 %r0, [%flags], {}, {};", qualifiers, expected, value),
      expected);
}

constexpr const char* kWrite = "st.global.u32 [%data], 7;";
constexpr const char* kRead = "ld.global.u32 %sum, [%data];";

// Links alternate: a way to release, then a way to acquire.
using Links = std::array<Way, 4>;
using Shape = std::vector<Lines> (*)(const Links&);

std::vector<Lines> write_to_read_causality(const Links& links) {
  return {{signal(links[0], 0)},
          {await(links[1], 0), signal(links[2], 1)},
          {await(links[3], 1), "ld.global.u32 %sum, [%flags];"}};
}

std::vector<Lines> isa2(const Links& links) {
  return {{kWrite, signal(links[0], 0)},
          {await(links[1], 0), signal(links[2], 1)},
          {await(links[3], 1), kRead}};
}

std::vector<Lines> sequence_through_an_atomic(const Links& links) {
  return {{kWrite, signal(links[0], 0)}, {swap(links[1], 1, 2)}, {await(links[3], 0, 2), kRead}};
}

std::vector<Lines> sequence_in_one_thread(const Links& links) {
  return {{kWrite, signal(links[0], 0), "st.relaxed.gpu.global.u32 [%flags], 2;"},
          {await(links[1], 0, 2), kRead}};
}

std::vector<Lines> lock_hand_over(const Links& links) {
  const auto holder = [&](u32 link) {
    return Lines{swap(links[link + 1], 0, 1), kRead, "add.u32 %sum, %sum, 1;",
                 "st.global.u32 [%data], %sum;", signal(links[link], 0, 0)};
  };
  return {holder(0), holder(2), holder(0)};
}

struct Distance {
  u32 stride;  // between the threads that take part
  u32 cluster_blocks;
  u32 scope;  // the narrowest that holds them
};
constexpr Distance kDistances[] = {{1, 1, 0}, {32, 1, 0}, {96, 4, 1}, {96, 1, kGpuScope}};

bool is_sound(const Way& way, const Distance& distance) {
  return way.orders && way.scope >= distance.scope;
}

Program with_roles(const std::vector<Lines>& roles, const Distance& distance) {
  Program program{.cluster_blocks = distance.cluster_blocks};
  for (u32 role = 0; role < roles.size(); ++role) {
    program.lines.push_back(
        fmt::format("setp.ne.u32 %p1, %id, {}; @%p1 bra AFTER{};", role * distance.stride, role));
    std::ranges::copy(roles[role], std::back_inserter(program.lines));
    program.lines.push_back(fmt::format("st.global.u32 [%result], %sum; ret; AFTER{}:", role));
  }
  return program;
}

class RandomProgram {
 public:
  explicit RandomProgram(u32 seed) : dice_(seed) {
    // Blocks that can't wait for each other take the checker's quicker, parallel path.
    blocks_apart_ = dice_.one_in(3);
    program_.cluster_blocks = dice_.one_in(4) ? 2 : 1;
    spaces_ = {dice_.pick({"global", "shared"}), dice_.pick({"global", "shared"})};
    if (program_.cluster_blocks > 1) spaces_.emplace_back("shared::cluster");
    window_ = dice_.pick({16U, 128U, 512U, 2048U});
    const u32 widest = dice_.pick({0U, 1U, 3U, 4U, 4U});
    for (u32 i = 0; i < 4; ++i) cast_.push_back(some_threads(dice_.below(widest + 1)));
    for (u32 i = 0; i < 3; ++i) habits_.push_back(new_pattern());
  }

  Program write() {
    const u32 accesses = 2 + dice_.below(4), strong = dice_.below(5), barriers = dice_.below(4);
    for (u32 count = 10 + dice_.below(30); count > 0; --count) {
      const u32 roll = dice_.below(accesses + strong + barriers);
      program_.lines.push_back(roll < accesses            ? plain_access()
                               : roll < accesses + strong ? strong_step()
                                                          : barrier());
    }
    // A block's shared memory must outlive the accesses of its cluster.
    if (program_.cluster_blocks > 1) program_.lines.emplace_back(kClusterBarrier);
    program_.lines.emplace_back("st.global.u32 [%result], %sum;");
    return program_;
  }

 private:
  static constexpr const char* kClusterBarrier = "barrier.cluster.arrive; barrier.cluster.wait;";

  struct Pattern {
    u32 size;
    std::string offset;  // code that leaves it in %r0
  };

  // Code that sets %p0, for one thread, a few lanes, a warp, a block or the grid.
  std::string some_threads(u32 width) {
    const u32 count = std::array{1U, 2 + dice_.below(15), 32U, 96U, 384U}[width];
    const u32 block = dice_.pick({0U, 0U, 0U, 1U, 2U}), warp = dice_.pick({0U, 0U, 1U, 2U});
    const u32 lane = dice_.pick({0U, 1U, 15U, 16U});
    const u32 first =
        (width < 4 ? 96 * block : 0) + (width < 3 ? 32 * warp : 0) + (width < 2 ? lane : 0);
    return fmt::format("sub.u32 %r0, %id, {}; setp.lt.u32 %p0, %r0, {};", first, count);
  }

  // Coalesced, reversed, broadcast, strided or scattered; lanes may share an address in pairs.
  Pattern new_pattern() {
    const u32 size = dice_.pick({1U, 2U, 4U, 4U, 4U, 8U, 16U});
    const char* const index = dice_.pick({"%lane", "%thread", "%thread", "%id"});
    const u32 shift = dice_.pick({0U, 0U, 0U, 0U, 1U, 3U});
    const int stride = dice_.pick({1, 1, 1, 1, -1, 0, 2, 8, 37});
    const u32 start = dice_.pick({0U, 0U, 1U, 16U, 31U, 32U});
    return {size, fmt::format("shr.u32 %r0, {}, {}; mad.lo.s32 %r0, %r0, {}, {}; "
                              "mul.lo.u32 %r0, %r0, {}; and.b32 %r0, %r0, {};",
                              index, shift, stride, start, size, window_ - 1)};
  }

  // Code that turns %r0 into an address, and the operand that holds it.
  std::pair<std::string, std::string> address_in(const std::string& space) {
    if (space == "shared") return {"add.u32 %r0, %r0, %tile;", "[%r0]"};
    if (space != "global")
      return {"add.u32 %r0, %r0, %tile; mapa.shared::cluster.u32 %r0, %r0, 0;", "[%r0]"};
    const bool own_part = blocks_apart_ && !dice_.one_in(8);
    return {fmt::format("mad.lo.u32 %r0, %block, {}, %r0; mad.wide.u32 %a0, %r0, 1, %data;",
                        own_part ? window_ : 0),
            "[%a0]"};
  }

  // Stores differ in value, because gridlock lets equal ones pass.
  std::string new_value() {
    return fmt::format("mad.lo.u32 %r1, %id, 0x01030507, {}; mov.b64 %a1, {{%r1, %r1}};",
                       dice_.below(1U << 31));
  }

  std::string plain_access() {
    const std::string threads = dice_.pick(cast_), space = dice_.pick(spaces_);
    const Pattern pattern = dice_.one_in(4) ? new_pattern() : dice_.pick(habits_);
    const auto [code, address] = address_in(space);
    const bool stores = dice_.one_in(2);
    const std::string type = pattern.size == 16 ? "v4.b32" : fmt::format("b{}", 8 * pattern.size);
    const char* const value = pattern.size == 8   ? "%a1"
                              : pattern.size < 16 ? "%r1"
                              : stores            ? "{%r1, %r1, %r1, %r1}"
                                                  : "{%r1, %r2, %r3, %r4}";
    const std::string access = stores ? fmt::format("st.{}.{} {}, {};", space, type, address, value)
                                      : fmt::format("ld.{}.{} {}, {}; add.u32 %sum, %sum, %r1;",
                                                    space, type, value, address);
    return fmt::format("{} {} {} {} @%p0 {}", threads, pattern.offset, code, new_value(), access);
  }

  std::string strong_step() {
    const std::string threads = dice_.pick(cast_);
    const char* const scope = dice_.one_in(2) ? "gpu" : dice_.pick(kScopes);
    if (dice_.one_in(4)) {
      return fmt::format("{} @%p0 fence.{}.{};", threads,
                         dice_.pick({"sc", "acq_rel", "release", "acquire"}), scope);
    }
    std::string space = dice_.pick(spaces_), code, address;
    if (dice_.one_in(4)) {
      std::tie(code, address) = address_in(space);
      code = dice_.pick(habits_).offset + " and.b32 %r0, %r0, -4; " + code;
    } else {
      space = blocks_apart_ || dice_.one_in(4) ? "shared" : "global";
      address =
          fmt::format("[{}+{}]", space == "global" ? "%flags" : "signals", 4 * dice_.below(2));
    }
    const std::string where = fmt::format("{}.{}", scope, space), value = new_value();
    const u32 kind = blocks_apart_ && space == "global" ? 0 : dice_.below(6);
    return fmt::format("{} {} {} @%p0 {} add.u32 %sum, %sum, %r1;", threads, code, value,
                       strong_access(kind, where, address));
  }

  std::string strong_access(u32 kind, const std::string& where, const std::string& address) {
    const bool relaxed = dice_.one_in(3);
    const char* const write = relaxed ? "relaxed" : "release";
    const char* const both = relaxed ? "relaxed" : dice_.pick({"acq_rel", "acquire", "release"});
    switch (kind) {
      case 0:
        return fmt::format("red.{}.{}.add.u32 {}, 1;", write, where, address);
      case 1:
        return fmt::format("st.{}.{}.u32 {}, %r1;", write, where, address);
      case 2:
        return fmt::format("ld.{}.{}.u32 %r1, {};", relaxed ? "relaxed" : "acquire", where,
                           address);
      case 3:
        return fmt::format("atom.{}.{}.cas.b32 %r1, {}, 0, 1;", both, where, address);
      default:
        return fmt::format("atom.{}.{}.add.u32 %r1, {}, 1;", both, where, address);
    }
  }

  std::string barrier() {
    const u32 kind = dice_.below(8);
    if (kind == 0 && program_.cluster_blocks > 1) return kClusterBarrier;
    if (kind < 2) return "bar.sync 0;";
    if (kind < 4 && counted_barriers_ < 15) {
      const u32 waiter = dice_.below(3), other = (waiter + 1 + dice_.below(2)) % 3;
      const char* const operation = dice_.pick({"sync", "arrive"});
      return fmt::format(
          "setp.eq.u32 %p0, %warp, {1}; @%p0 bar.{2} {0}, 64; "
          "setp.eq.u32 %p0, %warp, {3}; @%p0 bar.sync {0}, 64;",
          ++counted_barriers_, other, operation, waiter);
    }
    const u32 mask = dice_.pick({~0U, ~0U, 0xFFFFU, 0xFFFF0000U, 0x18003U, 0x55555555U, 0x1FFFEU});
    return fmt::format(
        "shr.u32 %r0, {0}, %lane; and.b32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 0; "
        "@%p0 bar.warp.sync {0};",
        mask);
  }

  Dice dice_;
  Program program_;
  bool blocks_apart_ = false;
  u32 window_ = 0;  // the bytes that accesses fall in
  u32 counted_barriers_ = 0;
  // Drawing from a few of each makes the statements meet.
  Lines spaces_;
  Lines cast_;
  std::vector<Pattern> habits_;
};

}  // namespace

void Program::erase_lines_with(std::initializer_list<const char*> words) {
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    const auto has = [&](const char* word) { return lines[i].find(word) != std::string::npos; };
    if (std::ranges::any_of(words, has)) lines[i].clear();
  }
}

std::string Program::text() const {
  std::string all(kPrologue);
  for (const std::string& line : lines) all += line + "\n";
  return all + "ret; }\n";
}

std::vector<Litmus> message_passing() {
  std::vector<Litmus> tests;
  const std::vector<Way> releases = ways_to("release"), acquires = ways_to("acquire");
  for (const Distance& distance : kDistances) {
    for (const Way& release : releases) {
      for (const Way& acquire : acquires) {
        tests.push_back(
            {with_roles({{kWrite, signal(release, 0)}, {await(acquire, 0), kRead}}, distance),
             is_sound(release, distance) && is_sound(acquire, distance)});
      }
    }
  }
  return tests;
}

std::vector<Litmus> longer_shapes() {
  constexpr u32 kRandomTests = 16;
  const std::array ways{ways_to("release"), ways_to("acquire")};
  std::vector<Litmus> tests;
  Dice dice(1);
  for (const Shape shape : {write_to_read_causality, isa2, sequence_through_an_atomic,
                            sequence_in_one_thread, lock_hand_over}) {
    for (const Distance& distance : kDistances) {
      const auto sound = [&](const Way& way) { return is_sound(way, distance); };
      const auto draw = [&](bool only_sound) {
        Links links;
        for (u32 link = 0; link < links.size(); ++link) {
          do {
            links[link] = dice.pick(ways[link % 2]);
          } while (only_sound && !sound(links[link]));
        }
        return links;
      };
      const auto add = [&](const Links& links) {
        tests.push_back({with_roles(shape(links), distance), std::ranges::all_of(links, sound)});
      };
      for (u32 link = 0; link < std::tuple_size_v<Links>; ++link) {
        for (const Way& way : ways[link % 2]) {
          Links links = draw(true);
          links[link] = way;
          add(links);
        }
      }
      for (u32 i = 0; i < kRandomTests; ++i) add(draw(false));
    }
  }
  return tests;
}

Program random_program(u32 seed) { return RandomProgram(seed).write(); }

}  // namespace gridlock::model
