#include "machine/instructions/texture/sampling.h"

#include <cmath>

namespace gridlock::machine {
namespace {

using Addressing = Sampler::Addressing;
using Point = std::array<double, 3>;

constexpr double kWeightSteps = 256;
constexpr double kFarAway = 1e15;
constexpr u32 kFaces = 6;

// For +x, -x, +y, -y, +z and -z: the axes that give a face's two coordinates, and their signs.
struct Face {
  u32 s_axis;
  double s_sign;
  u32 t_axis;
  double t_sign;
};
constexpr Face kCube[kFaces] = {{2, -1, 1, -1}, {2, 1, 1, -1}, {0, 1, 2, 1},
                                {0, 1, 2, -1},  {0, 1, 1, -1}, {0, -1, 1, -1}};

u32 face_of(const Point& direction) {
  u32 major = 2;
  for (const u32 axis : {1, 0}) {
    if (std::abs(direction[axis]) > std::abs(direction[major])) major = axis;
  }
  return 2 * major + (direction[major] < 0 ? 1 : 0);
}

// From 0 to 1 on the face.
Point project(const Point& direction, u32 face) {
  const Face& rule = kCube[face];
  const double length = std::abs(direction[face / 2]);
  return {(rule.s_sign * direction[rule.s_axis] / length + 1) / 2,
          (rule.t_sign * direction[rule.t_axis] / length + 1) / 2, 0};
}

Point direction_of(double s, double t, u32 face) {
  const Face& rule = kCube[face];
  Point direction{};
  direction[face / 2] = face % 2 == 0 ? 1 : -1;
  direction[rule.s_axis] = rule.s_sign * (2 * s - 1);
  direction[rule.t_axis] = rule.t_sign * (2 * t - 1);
  return direction;
}

// A position between two neighbours.
struct Split {
  s64 lower = 0;
  float upper_weight = 0;
};

Split split(double position) {
  const double rounded = std::floor(position * kWeightSteps + 0.5) / kWeightSteps;
  const double lower = std::floor(rounded);
  return {static_cast<s64>(lower), static_cast<float>(rounded - lower)};
}

// Negative for the border.
s64 texel_index(s64 index, s64 extent, Addressing addressing) {
  if (index >= 0 && index < extent) return index;
  const auto modulo = [&](s64 period) { return (index % period + period) % period; };
  switch (addressing) {
    case Addressing::kWrap:
      return modulo(extent);
    case Addressing::kMirror:
      return std::min(modulo(2 * extent), 2 * extent - 1 - modulo(2 * extent));
    case Addressing::kBorder:
      return -1;
    default:
      return std::clamp<s64>(index, 0, extent - 1);
  }
}

Split split_axis(const Sampler& sampler, const Lookup& lookup, u32 axis, double at, u32 extent,
                 Taps& taps) {
  const bool scales = lookup.geometry.is_cube || (sampler.is_normalized && !lookup.is_texel_index);
  const bool filters = lookup.gathers || (sampler.filters && !lookup.is_texel_index);
  double position = scales ? static_cast<float>(at * extent) : at;
  position = std::isnan(position) ? 0 : std::clamp(position, -kFarAway, kFarAway);
  const bool is_inside = position >= 0 && (filters ? position <= extent : position < extent);
  if (!is_inside && sampler.addressing[axis] == Addressing::kNone)
    taps.outside = {axis, static_cast<s64>(std::floor(position)), extent};
  return filters ? split(position - 0.5) : Split{static_cast<s64>(std::floor(position))};
}

// Each axis moves the taps so far, and doubles them if it falls between two texels.
void add_plain_taps(const ImageLevel& level, u32 texel_bytes, const Sampler& sampler,
                    const Lookup& lookup, float share, Taps& taps) {
  const u32 first = taps.count;
  const u32 layer = lookup.geometry.is_layered ? std::min(lookup.layer, level.extent[2] - 1) : 0;
  taps.taps[taps.count++] = {level.address + layer * level.slice_pitch, share};
  for (u32 axis = 0; axis < lookup.geometry.dimensions; ++axis) {
    const u32 extent = level.extent[axis];
    const u64 pitch = axis == 0 ? texel_bytes : axis == 1 ? level.row_pitch : level.slice_pitch;
    const Split between = split_axis(sampler, lookup, axis, lookup.at[axis], extent, taps);
    const auto move = [&](memory::Address address, s64 index) {
      index = texel_index(index, extent, sampler.addressing[axis]);
      return address == 0 || index < 0 ? 0 : address + index * pitch;
    };
    const bool doubles = between.upper_weight != 0 || lookup.gathers;
    for (u32 i = first, end = taps.count; i < end; ++i) {
      Taps::Tap& tap = taps.taps[i];
      if (doubles) {
        taps.taps[taps.count++] = {move(tap.address, between.lower + 1),
                                   tap.weight * between.upper_weight};
        tap.weight *= 1 - between.upper_weight;
      }
      tap.address = move(tap.address, between.lower);
    }
  }
}

// Moves a texel that lies past an edge onto the face behind that edge, which it returns.
u32 cross_seam(std::array<s64, 2>& index, u32 face, double extent) {
  const Point direction = direction_of((static_cast<double>(index[0]) + 0.5) / extent,
                                       (static_cast<double>(index[1]) + 0.5) / extent, face);
  face = face_of(direction);
  const Point at = project(direction, face);
  for (const u32 axis : {0, 1}) index[axis] = static_cast<s64>(at[axis] * extent);
  return face;
}

void add_cube_taps(const ImageLevel& level, u32 texel_bytes, const Sampler& sampler,
                   const Lookup& lookup, float share, Taps& taps) {
  const u32 face = face_of(lookup.at), extent = level.extent[0];
  const u32 layer = std::min(lookup.layer, std::max(level.extent[2] / kFaces, 1U) - 1);
  const Point at = project(lookup.at, face);
  const Split s = split_axis(sampler, lookup, 0, at[0], extent, taps);
  const Split t = split_axis(sampler, lookup, 1, at[1], extent, taps);
  for (u32 corner = 0; corner < 4; ++corner) {
    const u32 right = corner % 2, up = corner / 2;
    const float weight = share * (right != 0 ? s.upper_weight : 1 - s.upper_weight) *
                         (up != 0 ? t.upper_weight : 1 - t.upper_weight);
    if (weight == 0 && !lookup.gathers) continue;
    std::array index{s.lower + right, t.lower + up};
    const u32 slice =
        layer * kFaces + (sampler.is_seamless ? cross_seam(index, face, extent) : face);
    taps.taps[taps.count++] = {
        level.address + slice * level.slice_pitch +
            texel_index(index[1], extent, Addressing::kClamp) * level.row_pitch +
            texel_index(index[0], extent, Addressing::kClamp) * texel_bytes,
        weight};
  }
}

}  // namespace

void find_taps(const Image& image, const Sampler& sampler, const Lookup& lookup, Taps& taps) {
  taps.count = 0;
  taps.outside.reset();
  Split between{};
  if (image.levels > 1 && !lookup.gathers) {
    // These two also turn a NaN into a number.
    float level = std::fmax(lookup.level.value_or(0) + sampler.level_bias, sampler.least_level);
    level = std::fmin(std::fmax(std::fmin(level, sampler.greatest_level), 0.0F),
                      static_cast<float>(image.levels - 1));
    between = split(sampler.filters_levels ? level : std::floor(level + 0.5));
  }
  const auto add = [&](const ImageLevel& level, float share) {
    if (lookup.geometry.is_cube)
      return add_cube_taps(level, image.format.bytes(), sampler, lookup, share, taps);
    add_plain_taps(level, image.format.bytes(), sampler, lookup, share, taps);
  };
  if (image.levels == 1) return add(image.first, 1);
  add(image.level(between.lower), 1 - between.upper_weight);
  if (between.upper_weight != 0) add(image.level(between.lower + 1), between.upper_weight);
}

float level_for_gradients(const Image& image, const Sampler& sampler, const Lookup& lookup,
                          const Vector3& along_x, const Vector3& along_y) {
  const bool is_cube = lookup.geometry.is_cube;
  const auto length_in_texels = [&](const Vector3& gradient) {
    Point change{gradient[0], gradient[1], gradient[2]};
    if (is_cube) {
      const u32 face = face_of(lookup.at);
      const Point from = project(lookup.at, face);
      const Point to = project(
          {lookup.at[0] + change[0], lookup.at[1] + change[1], lookup.at[2] + change[2]}, face);
      change = {to[0] - from[0], to[1] - from[1], 0};
    }
    for (u32 axis = 0; axis < 3 && (is_cube || sampler.is_normalized); ++axis)
      change[axis] *= image.first.extent[axis];
    return std::hypot(change[0], change[1], change[2]);
  };
  return static_cast<float>(
      std::log2(std::max(length_in_texels(along_x), length_in_texels(along_y))));
}

}  // namespace gridlock::machine
