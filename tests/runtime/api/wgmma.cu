// wgmma in its shapes, types and layouts. The operands are small, so that every sum is exact.
// flags: -lcuda
#include <cuda.h>

#include <string>

#include "../common.cuh"

using std::string;
using std::to_string;
using Words = std::vector<unsigned>;

constexpr int kThreads = 128, kImageWords = 10240;

struct Form {
  string types;  // of D, A and B
  int k;         // if dense
  int n = 24;
  bool a_in_registers = false;
  int selector = -1;  // of a sparse one
  string rest = "";   // the operands after scale-d

  bool has(const char* type) const { return types.find(type) != string::npos; }
  bool sums_halves() const { return types.rfind("f16", 0) == 0; }
  int sums() const { return sums_halves() ? n / 4 : n / 2; }
  string opcode() const {
    return string("wgmma.mma_async") + (selector < 0 ? "" : ".sp") + ".sync.aligned.m64n" +
           to_string(n) + "k" + to_string(selector < 0 ? k : 2 * k) + "." + types;
  }
};

// Thread t has its value i at word i * kThreads + t: first A, then the metadata, then the sums.
string kernel_for(const Form& form) {
  string loads, stores, sums;
  for (int i = 0; i < 5 + form.sums(); ++i) {
    const string reg = "v" + to_string(i), word = "[own+" + to_string(4 * kThreads * i) + "]";
    loads += "ld.global.b32 " + reg + ", " + word + ";\n";
    if (i < 5) continue;
    stores += "st.global.b32 " + word + ", " + reg + ";\n";
    sums += (i == 5 ? "" : ", ") + reg;
  }
  return R"(.version 8.4
.target sm_90a
.address_size 64
.visible .entry product(.param .u64 image, .param .u64 values, .param .u64 a_layout,
                        .param .u64 b_layout, .param .u32 accumulates) {
  .shared .align 1024 .b32 tile[10240];
  .reg .b32 v<133>, at, to, word;
  .reg .b64 own, from, wide, a, b;
  .reg .pred p;
  mov.u32 at, %tid.x;
  ld.param.u64 own, [values];
  mad.wide.u32 own, at, 4, own;
copy:
  ld.param.u64 from, [image];
  mad.wide.u32 from, at, 4, from;
  ld.global.b32 word, [from];
  mov.u32 to, tile;
  mad.lo.u32 to, at, 4, to;
  st.shared.b32 [to], word;
  add.u32 at, at, 128;
  setp.lt.u32 p, at, 10240;
  @p bra copy;
  fence.proxy.async;
  bar.sync 0;
  mov.u32 to, tile;
  bfe.u32 to, to, 4, 14;
  cvt.u64.u32 wide, to;
  ld.param.u64 a, [a_layout];
  ld.param.u64 b, [b_layout];
  add.u64 a, a, wide;
  add.u64 b, b, wide;
  ld.param.u32 word, [accumulates];
  setp.ne.u32 p, word, 0;
)" + loads + "wgmma.fence.sync.aligned;\n" +
         form.opcode() + " {" + sums + "}, " + (form.a_in_registers ? "{v0, v1, v2, v3}" : "a") + ", b, " +
         (form.selector < 0 ? "" : "v4, " + to_string(form.selector) + ", ") + "p" + form.rest +
         ";\nwgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\n" + stores + "ret;\n}";
}

// Words whose fields are drawn from these.
Words random_words(int count, int bits, const Words& choices) {
  Words words(count);
  for (int shift = 0; shift < 32; shift += bits) {
    const Words picks = random_values<unsigned>(count, choices.empty() ? 1 << bits : choices.size());
    for (int i = 0; i < count; ++i) words[i] |= (choices.empty() ? picks[i] : choices[picks[i]]) << shift;
  }
  return words;
}

const Words kHalves{0, 0x3c00, 0x4000, 0x4200, 0xbc00, 0xc000, 0xc200};

Words factors(const Form& form, int count) {
  if (form.has("bf16")) return random_words(count, 16, {0, 0x3f80, 0x4000, 0x4040, 0xbf80, 0xc040});
  if (form.has("tf32")) return random_words(count, 32, {0, 0x3f801fff, 0x40001000, 0xbf800001, 0xc0400000});
  if (form.has("e4m3") || form.has("e5m2")) return random_words(count, 8, {0, 0x38, 0x3c, 0x40, 0xb8, 0xbc, 0xc0});
  return form.has("s32") ? random_words(count, 8, {}) : random_words(count, 16, kHalves);
}

Words first_values(const Form& form) {
  Words values = factors(form, 4 * kThreads);
  const Words metadata = random_words(kThreads, 4, form.has("tf32") ? Words{4, 14} : Words{4, 8, 9, 12, 13, 14});
  const int count = form.sums() * kThreads;
  const Words sums = form.sums_halves() ? random_words(count, 16, kHalves)
                     : form.has("s32")  ? random_words(count, 32, {0, 5, 0x7ffffff0, 0x80000010})
                                        : random_words(count, 32, {0, 0x3f800000, 0xc1200000});
  values.insert(values.end(), metadata.begin(), metadata.end());
  values.insert(values.end(), sums.begin(), sums.end());
  return values;
}

struct Layout {
  unsigned long long start, leading, stride, swizzle = 0, base = 0;
  unsigned long long descriptor() const {
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | swizzle << 62;
  }
};

void run(const Form& form, std::vector<Layout> layouts = {{0, 128, 1024}}) {
  CUmodule module;
  CUfunction product;
  unsigned* image = on_device(factors(form, kImageWords));
  CHECK(cuModuleLoadData(&module, kernel_for(form).c_str()));
  CHECK(cuModuleGetFunction(&product, module, "product"));
  std::printf("%s%s, A in %s, selector %d:", form.opcode().c_str(), form.rest.c_str(),
              form.a_in_registers ? "registers" : "memory", form.selector);
  for (const Layout& layout : layouts) {
    for (unsigned accumulates = 0; accumulates < 2; ++accumulates) {
      unsigned* values = on_device(first_values(form));
      unsigned long long b = layout.descriptor(), a = b + (4096 >> 4);
      void* arguments[] = {&image, &values, &a, &b, &accumulates};
      CHECK(cuLaunchKernel(product, 1, 1, 1, kThreads, 1, 1, 0, nullptr, arguments, nullptr));
      unsigned hash = 0;
      for (const unsigned sum : on_host(values + 5 * kThreads, form.sums() * kThreads))
        hash = (hash ^ hash >> 15 ^ sum) * 2654435761U;
      std::printf(" %08x", hash);
      CHECK(cudaFree(values));
    }
  }
  std::puts("");
  CHECK(cuModuleUnload(module));
  CHECK(cudaFree(image));
}

void types() {
  const std::vector<std::pair<string, int>> all{
      {"f32.f16.f16", 16},   {"f16.f16.f16", 16},   {"f32.bf16.bf16", 16}, {"f32.tf32.tf32", 8},
      {"f32.e4m3.e4m3", 32}, {"f32.e4m3.e5m2", 32}, {"f16.e5m2.e4m3", 32}, {"f32.e5m2.e5m2", 32},
      {"s32.s8.s8", 32},     {"s32.u8.s8", 32},     {"s32.u8.u8", 32},     {"s32.s8.u8.satfinite", 32},
      {"s32.b1.b1.and.popc", 256}};
  for (const auto& [names, k] : all) {
    for (const bool in_registers : {false, true}) {
      for (int selector = -1; selector < (k <= 16 ? 2 : k == 32 ? 1 : 0); ++selector) {
        Form form{names, k, 24, in_registers, selector};
        if (!form.has("s32")) form.rest = selector < 0 ? ", 1, -1" : in_registers ? ", -1, 1" : ", -1, -1";
        if (k == 16) form.rest += in_registers ? ", 0" : ", 0, 0";
        run(form);
      }
    }
  }
}

void layouts() {
  std::vector<Layout> all;
  for (unsigned swizzle = 0; swizzle < 4; ++swizzle) {
    all.push_back({0, 3072, 2048, swizzle});
    all.push_back({swizzle == 3 ? 1024U : 1056U, 1024, 3072, swizzle});
    all.push_back({384, 3072, 2048, swizzle});
    all.push_back({384, 3072, 2048, swizzle, 3});
  }
  for (const int selector : {-1, 0}) {
    for (const char* const transposes : {", 1, 1, 0, 0", ", 1, 1, 0, 1", ", 1, 1, 1, 0"})
      run({"f32.f16.f16", 16, 72, false, selector, transposes}, all);
    run({"f32.bf16.bf16", 16, 72, true, selector, ", 1, 1, 1"}, all);
    run({"f32.tf32.tf32", 8, 16, false, selector, ", 1, 1"}, all);
    run({"s32.s8.s8", 32, 16, false, selector}, all);
  }
}

int main() {
  CHECK(cudaFree(nullptr));
  types();
  layouts();
  for (int n = 8; n <= 256; n += 8) run({"f32.f16.f16", 16, n, false, -1, ", 1, 1, 0, 0"});
}
