// The encoders of tensor maps, and what copies through them move. With an argument it prints every
// word that changed, and not only their hash.
// flags: -gencode=arch=compute_90a,code=compute_90a -lcuda
#include <functional>
#include <numeric>

#include "../hopper.cuh"

constexpr int kTileWords = 2048, kGlobalWords = 1 << 14;
constexpr unsigned kUntouched = 0xeeeeeeee;
bool prints_words;

enum class Verb { kLoad, kStore, kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor };

struct Request {
  Verb verb;
  int c[5];
  unsigned bytes = 0;  // that a load brings
  unsigned short offsets[3] = {};
  unsigned skip = 0;  // of the tile
  int rank = 0;
  bool is_im2col = false;
};

#define OPERANDS                                                                                  \
  ::"r"(tile), "l"(map), "r"(barrier), "r"(r.c[0]), "r"(r.c[1]), "r"(r.c[2]), "r"(r.c[3]), "r"(r.c[4]), \
      "h"(r.offsets[0]), "h"(r.offsets[1]), "h"(r.offsets[2])
#define LOAD(rank, mode, coordinates, offsets)                                                  \
  PTX("cp.async.bulk.prefetch.tensor." rank ".L2.global" mode " [%1, " coordinates "]" offsets ";" \
      "cp.async.bulk.tensor." rank ".shared::cluster.global" mode                                \
      ".mbarrier::complete_tx::bytes [%0], [%1, " coordinates "], [%2]" offsets ";" OPERANDS)
#define STORE(rank, mode, coordinates) \
  PTX("cp.async.bulk.tensor." rank ".global.shared::cta" mode ".bulk_group [%1, " coordinates "], [%0];" OPERANDS)
#define REDUCE(operation) \
  PTX("cp.reduce.async.bulk.tensor.2d.global.shared::cta." operation ".tile.bulk_group [%1, {%3, %4}], [%0];" OPERANDS)

__device__ void issue(const CUtensorMap* map, const Request& r, unsigned tile, unsigned barrier) {
  const int form = r.rank + (r.is_im2col ? 3 : 0);
  if (r.verb == Verb::kLoad) {
    if (form == 1) LOAD("1d", "", "{%3}", "");
    if (form == 2) LOAD("2d", ".tile", "{%3, %4}", "");
    if (form == 3) LOAD("3d", "", "{%3, %4, %5}", "");
    if (form == 4) LOAD("4d", "", "{%3, %4, %5, %6}", "");
    if (form == 5) LOAD("5d", "", "{%3, %4, %5, %6, %7}", "");
    if (form == 6) LOAD("3d", ".im2col", "{%3, %4, %5}", ", {%8}");
    if (form == 7) LOAD("4d", ".im2col", "{%3, %4, %5, %6}", ", {%8, %9}");
    if (form == 8) LOAD("5d", ".im2col", "{%3, %4, %5, %6, %7}", ", {%8, %9, %10}");
  } else if (r.verb == Verb::kStore) {
    if (form == 1) STORE("1d", "", "{%3}");
    if (form == 2) STORE("2d", ".tile", "{%3, %4}");
    if (form == 3) STORE("3d", "", "{%3, %4, %5}");
    if (form == 4) STORE("4d", "", "{%3, %4, %5, %6}");
    if (form == 5) STORE("5d", "", "{%3, %4, %5, %6, %7}");
    if (form == 7) STORE("4d", ".im2col_no_offs", "{%3, %4, %5, %6}");
  }
  if (r.verb == Verb::kAdd) REDUCE("add");
  if (r.verb == Verb::kMin) REDUCE("min");
  if (r.verb == Verb::kMax) REDUCE("max");
  if (r.verb == Verb::kInc) REDUCE("inc");
  if (r.verb == Verb::kDec) REDUCE("dec");
  if (r.verb == Verb::kAnd) REDUCE("and");
  if (r.verb == Verb::kOr) REDUCE("or");
  if (r.verb == Verb::kXor) REDUCE("xor");
}

// The tile starts as `words` and ends there. One more word says whether a load's bytes all came.
__device__ void copy_through(const CUtensorMap* map, const Request& request, unsigned* words) {
  __shared__ alignas(1024) unsigned tile[kTileWords];
  __shared__ Barrier full;
  for (int i = threadIdx.x; i < kTileWords; i += 32) tile[i] = words[i];
  if (threadIdx.x == 0) init(full, 1);
  fence_proxy();
  __syncwarp();
  if (threadIdx.x == 0) {
    PTX("prefetch.tensormap [%0];" ::"l"(map));
    arrive_expecting(full, request.bytes);
    issue(map, request, at(tile) + request.skip, at(&full));
    finish_bulk_stores();
    words[kTileWords] = wait(full);
  }
  __syncwarp();
  for (int i = threadIdx.x; i < kTileWords; i += 32) words[i] = tile[i];
}

__global__ void copy(const __grid_constant__ CUtensorMap map, Request request, unsigned* words) {
  copy_through(&map, request, words);
}

#define REPLACE(field, type, value) \
  PTX("tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " value ";" ::"r"(at(&draft)), "l"(address))

// Makes a map from nothing, as Triton does.
__global__ void copy_with_own_map(CUtensorMap* map, void* address, Request request, unsigned* words) {
  __shared__ alignas(128) CUtensorMap draft;
  reinterpret_cast<unsigned*>(&draft)[threadIdx.x] = 0;
  __syncwarp();
  if (threadIdx.x == 0) {
    REPLACE("global_address", "b64", "%1");
    REPLACE("rank", "b32", "1");
    REPLACE("box_dim", "b32", "0, 32");
    REPLACE("box_dim", "b32", "1, 9");
    REPLACE("global_dim", "b32", "0, 40");
    REPLACE("global_dim", "b32", "1, 20");
    REPLACE("global_stride", "b64", "0, 96");
    REPLACE("element_stride", "b32", "0, 1");
    REPLACE("element_stride", "b32", "1, 2");
    REPLACE("elemtype", "b32", "10");
    REPLACE("interleave_layout", "b32", "0");
    REPLACE("swizzle_mode", "b32", "2");
    REPLACE("fill_mode", "b32", "1");
  }
  __syncwarp();
  PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;" ::"l"(map), "r"(at(&draft)));
  PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map));
  copy_through(map, request, words);
}

using Words = std::vector<unsigned>;
using Launch = std::function<void(unsigned* global, unsigned* tile)>;

// As floats of any width, these are ordinary numbers.
Words numbered(int count, unsigned first) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

void show_copy(const char* name, Verb verb, const Launch& launch, unsigned high_half = 0x3c00) {
  const bool loads = verb == Verb::kLoad;
  Words before[] = {numbered(kGlobalWords, high_half << 16), Words(kTileWords + 1, kUntouched)};
  if (!loads) before[1] = numbered(kTileWords + 1, (high_half ^ 0x8000) << 16 | 0x0400);
  unsigned *const global = on_device(before[0]), *const tile = on_device(before[1]);
  launch(global, tile);
  const Words after[] = {on_host(global, kGlobalWords), on_host(tile, kTileWords + 1)};
  std::printf("%s:", name);
  unsigned hash = 0, changed = 0;
  for (int i = 0; i < (loads ? kTileWords : kGlobalWords); ++i) {
    if (after[loads][i] == before[loads][i]) continue;
    ++changed;
    hash = (hash ^ hash >> 15 ^ after[loads][i]) * 2654435761U + i;
    if (prints_words) std::printf(" %d=%x", i, after[loads][i]);
  }
  std::printf(" %u words, hash %08x%s\n", changed, hash, after[1][kTileWords] != 0 ? "" : ", incomplete");
  CHECK(cudaFree(global));
  CHECK(cudaFree(tile));
}

void show_copy(const char* name, const Tensor& tensor, Request request, unsigned high_half = 0x3c00) {
  request.rank = tensor.extent.size();
  request.is_im2col = !tensor.lower.empty();
  const Launch launch = [&](unsigned* global, unsigned* tile) {
    CUtensorMap map;
    CHECK(tensor.encode(&map, global + 64));
    CHECK(cuTensorMapReplaceAddress(&map, global));
    copy<<<1, 32>>>(map, request, tile);
  };
  show_copy(name, request.verb, launch, high_half);
}

constexpr auto kU32 = CU_TENSOR_MAP_DATA_TYPE_UINT32;
constexpr auto kPlain = CU_TENSOR_MAP_SWIZZLE_NONE;

void tiles() {
  for (const Verb verb : {Verb::kLoad, Verb::kStore}) {
    const auto bytes = [&](unsigned words) { return verb == Verb::kLoad ? 4 * words : 0; };
    const int back = verb == Verb::kLoad ? -1 : 0;
    std::puts(verb == Verb::kLoad ? "loads" : "stores");
    show_copy("1d", {kU32, {30}, {0}, {16}}, {verb, {20}, bytes(16)});
    show_copy("2d", {}, {verb, {4, 2}, bytes(32)});
    show_copy("2d, at a corner", {}, {verb, {4 * back, back}, bytes(32)});
    show_copy("2d, over a ragged edge", {kU32, {29, 8}}, {verb, {24, 6}, bytes(32)});
    show_copy("2d, outside", {}, {verb, {64, 2}, bytes(32)});
    show_copy("bytes", {CU_TENSOR_MAP_DATA_TYPE_UINT8, {21, 4}, {48}, {32, 2}}, {verb, {0, 1}, bytes(16)});
    show_copy("3d", {kU32, {8, 4, 3}, {32, 160}, {4, 3, 2}}, {verb, {4, 2, 1}, bytes(24)});
    show_copy("4d", {kU32, {8, 4, 3, 3}, {512, 32, 2048}, {4, 2, 2, 2}}, {verb, {0, 1, 2, 1}, bytes(32)});
    show_copy("5d", {kU32, {4, 2, 3, 2, 3}, {16, 32, 96, 192}, {4, 2, 2, 1, 2}}, {verb, {0, back, 1, 1, 1}, bytes(32)});
    show_copy("steps", {kU32, {32, 8}, {128}, {8, 5}, kPlain, {1, 2}}, {verb, {4, 1}, bytes(24)});
    show_copy("inner steps", {kU32, {32, 8}, {128}, {8, 2}, kPlain, {2, 1}}, {verb, {4, 1}, bytes(16)});
    for (const unsigned swizzle : {1, 2, 3}) {
      const unsigned span = 4 << swizzle;
      const Tensor tensor{kU32, {64, 12}, {256}, {span, 10}, CUtensorMapSwizzle(swizzle)};
      std::printf("swizzle of %u bytes\n", 4 * span);
      show_copy("  whole rows", tensor, {verb, {4, 3}, bytes(10 * span)});
      show_copy("  off the pattern", tensor, {verb, {4, 1}, bytes(10 * span), {}, 384});
      show_copy("  short rows", {kU32, {64, 12}, {256}, {span / 2, 10}, tensor.swizzle}, {verb, {4, 1}, bytes(5 * span)});
    }
    for (int type = 0; type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ; ++type) {
      constexpr unsigned kBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
      const unsigned row = 16 / kBytes[type];
      Tensor tensor{CUtensorMapDataType(type), {row, 5}, {4096 * 4 / 2}, {row, 6}};
      if (type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16) tensor.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
      std::printf("type %d\n", type);
      show_copy("  normal", tensor, {verb, {0, 0}, bytes(24)});
      show_copy("  subnormal", tensor, {verb, {0, 0}, bytes(24)}, 1);
    }
  }
}

void reductions() {
  const std::vector<std::pair<int, std::vector<int>>> operations_by_type{
      {CU_TENSOR_MAP_DATA_TYPE_UINT32, {2, 3, 4, 5, 6, 7, 8, 9}}, {CU_TENSOR_MAP_DATA_TYPE_INT32, {2, 3, 4}},
      {CU_TENSOR_MAP_DATA_TYPE_UINT64, {2, 3, 4, 9}},             {CU_TENSOR_MAP_DATA_TYPE_INT64, {3, 4}},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT16, {2, 3, 4}},               {CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, {2, 3, 4}},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT32, {2}},                     {CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ, {2}},
      {CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, {2}},                    {CU_TENSOR_MAP_DATA_TYPE_FLOAT64, {2}}};
  for (const auto& [type, verbs] : operations_by_type) {
    for (const int verb : verbs) {
      const Tensor tensor{CUtensorMapDataType(type), {8, 3}, {128}, {8, 2}};
      std::printf("reduction %d of type %d\n", verb, type);
      show_copy("  normal", tensor, {Verb(verb), {0, 2}});
      show_copy("  subnormal", tensor, {Verb(verb), {0, 2}}, 1);
    }
  }
}

Tensor im2col(std::vector<cuuint64_t> extent, std::vector<int> lower, std::vector<int> upper, unsigned pixels) {
  Tensor tensor{kU32, extent, {}, {4, pixels}};
  cuuint64_t stride = 4;
  for (const cuuint64_t size : extent) tensor.strides.push_back(stride *= size);
  tensor.lower = lower;
  tensor.upper = upper;
  return tensor;
}

void im2col_copies() {
  show_copy("im2col 3d", im2col({8, 5, 3}, {-1}, {-2}, 14), {Verb::kLoad, {4, 1, 0}, 14 * 16, {1}});
  Tensor image = im2col({4, 5, 4, 2}, {-1, -2}, {0, -1}, 40);
  show_copy("im2col 4d", image, {Verb::kLoad, {0, 2, -1, 0}, 40 * 16, {1, 2}});
  image.steps = {1, 2, 3, 1};
  show_copy("im2col with steps", image, {Verb::kLoad, {0, 1, -2, 0}, 40 * 16, {0, 1}});
  show_copy("im2col 5d", im2col({4, 3, 2, 3, 2}, {0, -1, 1}, {-1, 0, 0}, 24), {Verb::kLoad, {0, 1, 0, 1, 0}, 24 * 16, {1, 0, 1}});
  Tensor swizzled = im2col({16, 5, 4, 2}, {-1, -1}, {-1, -1}, 12);
  swizzled.box[0] = 16;
  swizzled.swizzle = CU_TENSOR_MAP_SWIZZLE_64B;
  show_copy("im2col with a swizzle", swizzled, {Verb::kLoad, {4, -1, 1, 1}, 12 * 64, {2, 1}});
  show_copy("im2col store", im2col({8, 5, 4, 2}, {0, 0}, {0, 0}, 30), {Verb::kStore, {4, 2, 3, 0}});
}

#define SHOW_WITH(...)                                    \
  do {                                                    \
    Tensor t = base;                                      \
    char* address = memory;                               \
    __VA_ARGS__;                                          \
    show("  " #__VA_ARGS__, t.encode(&maps[0], address)); \
  } while (false)

void encoders() {
  static CUtensorMap maps[2];
  char* const memory = on_device<char>(4096);
  for (const Tensor& base : {Tensor{kU32, {32, 8, 2}, {128, 1024}, {8, 4, 1}}, im2col({8, 5, 3}, {0}, {0}, 8)}) {
    std::puts(base.lower.empty() ? "tiled" : "im2col");
    SHOW(base.encode(nullptr, memory));
    SHOW(base.encode(reinterpret_cast<CUtensorMap*>(reinterpret_cast<char*>(maps) + 32), memory));
    SHOW_WITH(address += 16);
    SHOW_WITH(address += 8);
    SHOW_WITH(address = nullptr);
    SHOW_WITH(t.type = CUtensorMapDataType(13));
    SHOW_WITH(t.type = CUtensorMapDataType(99));
    SHOW_WITH(t.extent.resize(0));
    SHOW_WITH(t.extent.resize(2));
    SHOW_WITH(t.extent.assign(6, 1), t.strides.assign(5, 16), t.box.assign(6, 4), t.steps.assign(6, 1));
    SHOW_WITH(t.extent[1] = 0);
    SHOW_WITH(t.extent[2] = 1ULL << 32);
    SHOW_WITH(t.extent[2] = (1ULL << 32) + 1);
    SHOW_WITH(t.strides[0] = 0);
    SHOW_WITH(t.strides[0] = 16);
    SHOW_WITH(t.strides[0] = 136);
    SHOW_WITH(t.strides[1] = 1ULL << 40);
    SHOW_WITH(t.box[0] = 0);
    SHOW_WITH(t.box[0] = 6);
    SHOW_WITH(t.box[0] = 260);
    SHOW_WITH(t.box[1] = 0);
    SHOW_WITH(t.box[1] = 257);
    SHOW_WITH(t.box[1] = 1025);
    SHOW_WITH(t.box = {256, 228, 1});
    SHOW_WITH(t.box = {256, 229, 1});
    SHOW_WITH(t.box = {256, 256, 1}, t.steps[1] = 2);
    SHOW_WITH(t.steps[0] = 0);
    SHOW_WITH(t.steps[1] = 8);
    SHOW_WITH(t.steps[1] = 9);
    SHOW_WITH(t.swizzle = CU_TENSOR_MAP_SWIZZLE_32B, t.box[0] = 12);
    SHOW_WITH(t.swizzle = CU_TENSOR_MAP_SWIZZLE_128B, t.box[0] = 36);
    SHOW_WITH(t.swizzle = CUtensorMapSwizzle(4));
    SHOW_WITH(t.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, t.box[0] = 6);
    SHOW_WITH(t.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, t.extent.resize(2));
    SHOW_WITH(t.interleave = CU_TENSOR_MAP_INTERLEAVE_32B);
    SHOW_WITH(t.interleave = CU_TENSOR_MAP_INTERLEAVE_32B, t.swizzle = CU_TENSOR_MAP_SWIZZLE_32B);
    SHOW_WITH(t.interleave = CU_TENSOR_MAP_INTERLEAVE_32B, t.swizzle = CU_TENSOR_MAP_SWIZZLE_32B, address += 16);
    SHOW_WITH(t.interleave = CUtensorMapInterleave(3));
    SHOW_WITH(t.promotion = CUtensorMapL2promotion(4));
    SHOW_WITH(t.fill = CUtensorMapFloatOOBfill(1));
    SHOW_WITH(t.fill = CUtensorMapFloatOOBfill(2), t.type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32);
    if (base.lower.empty()) continue;
    SHOW_WITH(t.lower = {-32768});
    SHOW_WITH(t.lower = {-32769});
    SHOW_WITH(t.upper = {32768});
    SHOW_WITH(t.lower = {2}, t.upper = {-2});
    SHOW_WITH(t.lower = {2}, t.upper = {-3});
    SHOW_WITH(t = im2col({4, 5, 4, 2}, {0, -129}, {0, 0}, 8));
    SHOW_WITH(t = im2col({4, 5, 4, 2, 2}, {0, 0, 0}, {0, 0, 16}, 8));
  }
  CHECK(Tensor().encode(maps, memory));
  SHOW(cuTensorMapReplaceAddress(maps, memory + 8));
  SHOW(cuTensorMapReplaceAddress(maps, nullptr));
}

int main(int count, char**) {
  prints_words = count > 1;
  encoders();
  show_copy("a kernel's own map", Verb::kLoad, [](unsigned* global, unsigned* tile) {
    copy_with_own_map<<<1, 32>>>(on_device<CUtensorMap>(1), global, {Verb::kLoad, {16, 13}, 320, {}, 0, 2}, tile);
  });
  im2col_copies();
  tiles();
  reductions();
}
