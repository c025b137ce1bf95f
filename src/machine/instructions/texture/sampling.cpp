#include "machine/instructions/texture/sampling.h"

#include <cmath>
#include <limits>
#include <utility>

namespace gridlock::machine {
namespace {

using Addressing = Sampler::Addressing;
using Point = std::array<double, 3>;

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
  u32 upper_weight = 0;
};

Split split(double steps) {
  const auto whole = static_cast<s64>(std::floor(steps));
  return {whole >> kWeightBits, static_cast<u32>(whole & (kWholeWeight - 1))};
}

u32 times(u32 weight, u32 other) { return (weight * other + kWholeWeight / 2) >> kWeightBits; }

// How a share is divided among four texels, with x running first. Each product is rounded.
std::array<u32, 4> square_weights(u32 share, Split x, Split y) {
  const u32 right = times(share, x.upper_weight), left = share - right;
  const u32 first = times(left, kWholeWeight - y.upper_weight), last = times(right, y.upper_weight);
  return {first, right - last, left - first, last};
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
  // A filter that is clamped gives the edge all the weight, which changes how the others round.
  if (filters && !lookup.gathers && !lookup.geometry.is_cube &&
      sampler.addressing[axis] == Addressing::kClamp)
    position = std::clamp(position, 0.5, extent - 0.5);
  return filters ? split((position - 0.5) * kWholeWeight + 0.5)
                 : Split{static_cast<s64>(std::floor(position))};
}

void add_plain_taps(const ImageLevel& level, u32 texel_bytes, const Sampler& sampler,
                    const Lookup& lookup, u32 share, Taps& taps) {
  constexpr s64 kBorder = std::numeric_limits<s64>::min() / 4;  // and so is any sum with it
  std::array<Split, 3> splits{};
  std::array<std::array<s64, 2>, 3> offsets{};
  for (u32 axis = 0; axis < lookup.geometry.dimensions; ++axis) {
    const u32 extent = level.extent[axis];
    const u64 pitch = axis == 0 ? texel_bytes : axis == 1 ? level.row_pitch : level.slice_pitch;
    splits[axis] = split_axis(sampler, lookup, axis, lookup.at[axis], extent, taps);
    for (const u32 upper : {0, 1}) {
      const s64 index = texel_index(splits[axis].lower + upper, extent, sampler.addressing[axis]);
      offsets[axis][upper] = index < 0 ? kBorder : static_cast<s64>(index * pitch);
    }
  }
  const u32 layer = lookup.geometry.is_layered ? std::min(lookup.layer, level.extent[2] - 1) : 0;
  const memory::Address start = level.address + layer * level.slice_pitch;
  const u32 far_share = times(share, splits[2].upper_weight);
  for (u32 z = 0; z < (far_share != 0 ? 2U : 1U); ++z) {
    const auto weights =
        square_weights(z == 0 ? share - far_share : far_share, splits[0], splits[1]);
    for (u32 corner = 0; corner < weights.size(); ++corner) {
      if (weights[corner] == 0 && !lookup.gathers) continue;
      const s64 offset = offsets[0][corner % 2] + offsets[1][corner / 2] + offsets[2][z];
      taps.taps[taps.count++] = {offset < 0 ? 0 : start + offset, weights[corner]};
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
                   const Lookup& lookup, u32 share, Taps& taps) {
  const u32 face = face_of(lookup.at), extent = level.extent[0];
  const u32 layer = std::min(lookup.layer, std::max(level.extent[2] / kFaces, 1U) - 1);
  const Point at = project(lookup.at, face);
  const Split s = split_axis(sampler, lookup, 0, at[0], extent, taps);
  const Split t = split_axis(sampler, lookup, 1, at[1], extent, taps);
  std::array<u32, 4> weights = square_weights(share, s, t);
  const auto index_of = [&](u32 corner) {
    return std::array{s.lower + corner % 2, t.lower + corner / 2};
  };
  // No texel lies past two edges, so the three at the cube's corner share its weight.
  for (u32 corner = 0; corner < weights.size() && sampler.is_seamless; ++corner) {
    const auto is_outside = [&](s64 index) { return index < 0 || index >= extent; };
    if (!std::ranges::all_of(index_of(corner), is_outside)) continue;
    const u32 third = (weights[corner] + 1) / 3;
    weights[corner ^ 1] += third;
    weights[corner ^ 2] += third;
    weights[corner ^ 3] += std::exchange(weights[corner], 0) - 2 * third;
  }
  for (u32 corner = 0; corner < weights.size(); ++corner) {
    if (weights[corner] == 0 && !lookup.gathers) continue;
    std::array index = index_of(corner);
    const u32 slice =
        layer * kFaces + (sampler.is_seamless ? cross_seam(index, face, extent) : face);
    const s64 x = texel_index(index[0], extent, sampler.addressing[0]);
    const s64 y = texel_index(index[1], extent, sampler.addressing[1]);
    const memory::Address texel =
        level.address + slice * level.slice_pitch + y * level.row_pitch + x * texel_bytes;
    taps.taps[taps.count++] = {x < 0 || y < 0 ? 0 : texel, weights[corner]};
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
    between = split((sampler.filters_levels ? level : std::floor(level + 0.5)) * kWholeWeight);
  }
  const auto add = [&](const ImageLevel& level, u32 share) {
    if (lookup.geometry.is_cube)
      return add_cube_taps(level, image.format.bytes(), sampler, lookup, share, taps);
    add_plain_taps(level, image.format.bytes(), sampler, lookup, share, taps);
  };
  if (image.levels == 1) return add(image.first, kWholeWeight);
  add(image.level(between.lower), kWholeWeight - between.upper_weight);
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
    // The GPU's estimate of the length.
    for (double& part : change) part = std::isnan(part) ? 0 : std::abs(part);
    std::ranges::sort(change, std::greater());
    return change[0] + change[1] * 11 / 32 + change[2] / 4;
  };
  return static_cast<float>(
      std::log2(std::max(length_in_texels(along_x), length_in_texels(along_y))));
}

}  // namespace gridlock::machine
