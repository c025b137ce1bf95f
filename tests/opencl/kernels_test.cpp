// Correct programs and kernels. They run under gridlock, which must find nothing.
#include <array>

#include "opencl/host.h"

namespace gridlock::opencl {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Triple = std::array<size_t, 3>;
using Kernels = Host;

TEST_F(Kernels, KnowTheirPlaceInARangeWithOffsets) {
  cl_mem out = make_buffer(std::vector<int>(12));
  cl_kernel kernel = make_kernel(R"(kernel void k(global int* out) {
    if (get_global_id(0) != 17 || get_global_id(1) != (1ul << 32) + 5 || get_global_id(2) != 3) return;
    out[0] = get_work_dim();
    out[1] = get_global_offset(0);
    for (uint d = 0; d < 4; ++d) {
      out[2 + d] = 100 * get_global_size(d) + 10 * get_num_groups(d) + get_local_size(d);
      out[6 + d] = 10 * get_group_id(d) + get_local_id(d);
    }
  })",
                                 {out});
  const Triple offset{10, size_t{1} << 32, 2}, global{8, 6, 2}, local{4, 2, 1};
  ASSERT_OK(clEnqueueNDRangeKernel(queue, kernel, 3, offset.data(), global.data(), local.data(), 0,
                                   nullptr, nullptr));
  EXPECT_THAT(read(out), ElementsAre(3, 10, 824, 632, 221, 111, 13, 21, 10, 0, 0, 0));
}

TEST_F(Kernels, GetALocalSizeThatDividesAnyRange) {
  for (const size_t count : {1, 257, 1000}) {
    cl_mem out = make_buffer(std::vector<int>(count));
    launch(queue, make_kernel("kernel void k(global int* p) { p[get_global_id(0)]++; }", {out}),
           count, 0);
    EXPECT_THAT(read(out), Each(1));
  }
}

TEST_F(Kernels, TakeArgumentsOfEveryKind) {
  cl_mem out = make_buffer(std::vector<int>(8));
  cl_kernel kernel = make_kernel(R"(
    typedef struct { char small; double large; } Pair;
    constant int table[] = {5, 6, 0};
    kernel void k(global int* out, constant int* in, global int* none, char c, float3 v, Pair pair,
                  local int* tile, short2 s) {
      tile[1] = c;
      vstore8((int8)(in[1], none == 0, tile[1], (int)v.z, pair.small, (int)pair.large, s.y,
                     table[in[1]]), 0, out);
    })",
                                 {out, make_buffer({0, 1}, CL_MEM_READ_ONLY), nullptr});
  const cl_char c = -3;
  const cl_float3 v{{1, 2, 3}};
  const struct {
    cl_char small;
    cl_double large;
  } pair{4, 9.5};
  const cl_short2 s{{7, -8}};
  ASSERT_OK(clSetKernelArg(kernel, 3, sizeof c, &c));
  ASSERT_OK(clSetKernelArg(kernel, 4, sizeof v, &v));
  ASSERT_OK(clSetKernelArg(kernel, 5, sizeof pair, &pair));
  ASSERT_OK(clSetKernelArg(kernel, 6, 8, nullptr));
  ASSERT_OK(clSetKernelArg(kernel, 7, sizeof s, &s));
  launch(queue, clCloneKernel(kernel, &code), 1, 1);
  EXPECT_THAT(read(out), ElementsAre(1, 1, -3, 3, 4, 9, -8, 6));
  EXPECT_EQ(info<std::string>(clGetKernelArgInfo, kernel, 4, CL_KERNEL_ARG_TYPE_NAME), "float3");
  EXPECT_EQ(info<cl_uint>(clGetKernelArgInfo, kernel, 6, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
            CL_KERNEL_ARG_ADDRESS_LOCAL);
  EXPECT_EQ(info<cl_ulong>(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE), 8);
}

TEST_F(Kernels, RunFromABinary) {
  cl_mem out = make_buffer({0});
  cl_kernel original = make_kernel("kernel void k(global int* p) { *p = N; }", {}, "-DN=7");
  auto* built = info<cl_program>(clGetKernelInfo, original, CL_KERNEL_PROGRAM);
  auto size = info<size_t>(clGetProgramInfo, built, CL_PROGRAM_BINARY_SIZES);
  std::vector<unsigned char> binary(size);
  const unsigned char* bytes = binary.data();
  ASSERT_OK(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr));

  cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, &code);
  ASSERT_OK(clBuildProgram(loaded, 0, nullptr, nullptr, nullptr, nullptr));
  launch(queue, make_kernel(loaded, {out}), 1, 1);
  EXPECT_THAT(read(out), ElementsAre(7));

  for (size_t cut : {size - 1, size / 2, size_t{3}}) {
    EXPECT_EQ(clCreateProgramWithBinary(context, 1, &device, &cut, &bytes, nullptr, &code),
              nullptr);
    EXPECT_EQ(code, CL_INVALID_BINARY);
  }
}

TEST_F(Kernels, AreCompiledAndLinkedInSteps) {
  cl_program header = make_program("int answer(void);");
  const char* name = "answer.h";
  cl_program parts[] = {
      make_program("#include <answer.h>\nkernel void k(global int* p) { *p = answer(); }"),
      make_program("#include <answer.h>\nint answer(void) { return 42; }")};
  for (cl_program part : parts) {
    ASSERT_OK(clCompileProgram(part, 0, nullptr, "", 1, &header, &name, nullptr, nullptr));
  }
  cl_program half = clLinkProgram(context, 0, nullptr, "", 1, parts, nullptr, nullptr, &code);
  EXPECT_EQ(code, CL_LINK_PROGRAM_FAILURE);
  EXPECT_THAT(log_of(half), HasSubstr("answer"));

  parts[1] =
      clLinkProgram(context, 0, nullptr, "-create-library", 1, &parts[1], nullptr, nullptr, &code);
  cl_program whole = clLinkProgram(context, 0, nullptr, "", 2, parts, nullptr, nullptr, &code);
  ASSERT_OK(code);
  cl_mem out = make_buffer({0});
  launch(queue, make_kernel(whole, {out}), 1, 1);
  EXPECT_THAT(read(out), ElementsAre(42));
}

TEST_F(Kernels, Print) {
  cl_kernel kernel = make_kernel(R"(kernel void k() {
    printf("%d %s %.1f %v2hd %.0v3hlf %#lx %c\n", -1, "text", 2.5f, (short2)(3, -4),
           (float3)(5, 6, 7), 1ul << 40, 'z');
  })",
                                 {});
  testing::internal::CaptureStdout();
  launch(queue, kernel, 1, 1);
  EXPECT_OK(clFinish(queue));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "-1 text 2.5 3,-4 5,6,7 0x10000000000 z\n");
}

TEST_F(Kernels, CopyAsynchronously) {
  cl_mem data = make_buffer(count_up(200)), out = make_buffer(std::vector<int>(100));
  launch(queue,
         make_kernel(R"(kernel void k(global int* out, global const int* data) {
    local int evens[100];
    local char bytes[4];
    local int8 wide[1];
    event_t done = async_work_group_strided_copy(evens, data, 100, 2, 0);
    async_work_group_copy(bytes, (global const char*)(data + 3), 4, done);
    async_work_group_copy(wide, (global const int8*)data, 1, done);
    wait_group_events(1, &done);
    for (int i = get_local_id(0); i < 100; i += 40) evens[i] = evens[i] / 2 + bytes[0] + 4 - wide[0].s7;
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_copy(out, evens, 100, 0);
    wait_group_events(1, &done);
  })",
                     {out, data}),
         40, 40);
  EXPECT_EQ(read(out), count_up(100));
}

TEST_F(Kernels, UseTheAtomicsOfOpenCl1) {
  cl_mem narrow = make_buffer({0, 0, 0, 0, 0, 0, -1, 0, 0, 5, 0, 0});
  cl_mem wide = make_buffer(std::vector<int>(6));
  launch(queue,
         make_kernel(R"(
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    kernel void k(global int* p, global long* q) {
      local uint count;
      const int me = get_global_id(0);
      if (get_local_id(0) == 0) count = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      atom_inc(&count);
      atomic_add(p, 2); atomic_sub(p + 1, 2); atomic_inc(p + 2); atom_dec(p + 3);
      atomic_min(p + 4, -me); atom_max(p + 5, me); atomic_and(p + 6, ~(me & 3));
      atomic_or(p + 7, me); atomic_xor(p + 8, me + 1); atomic_cmpxchg(p + 9, 5, 6);
      atomic_xchg((global float*)p + 10, 2.0f);
      atom_add(q, 1l << 32); atom_min(q + 1, (long)-me); atom_cmpxchg(q + 2, 0l, 3l << 32);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 0) atomic_add(p + 11, count);
    })",
                     {narrow, wide}),
         64, 32);
  EXPECT_THAT(read(narrow),
              ElementsAre(128, -128, 64, -64, -63, 63, -4, 63, 64, 6, 0x40000000, 64));
  EXPECT_THAT(read(wide), ElementsAre(0, 64, -63, -1, 0, 3));
}

TEST_F(Kernels, UseTheAtomicsOfOpenCl2) {
  for (const char* standard : {"-cl-std=CL2.0", "-cl-std=CL3.0"}) {
    cl_mem atoms = make_buffer({0, 0, 0, 0, 0, -1, 0, 0, 0, 0}), guarded = make_buffer({0, 0});
    launch(queue,
           make_kernel(R"(kernel void k(global atomic_int* p, global int* guarded) {
      const int me = get_global_id(0);
      atomic_fetch_add(p, 2);
      atomic_fetch_sub_explicit(p + 1, 3, memory_order_relaxed);
      atomic_fetch_min_explicit(p + 2, -me, memory_order_acq_rel, memory_scope_device);
      atomic_fetch_max((global atomic_uint*)p + 3, (uint)-me);
      atomic_fetch_xor(p + 4, me + 1); atomic_fetch_and(p + 5, ~1); atomic_fetch_or(p + 6, me);
      global atomic_float* sum = (global atomic_float*)p + 7;
      float seen = atomic_load_explicit(sum, memory_order_relaxed);
      while (!atomic_compare_exchange_weak(sum, &seen, seen + 0.03125f)) {}

      global atomic_flag* flag = (global atomic_flag*)p + 8;
      while (atomic_flag_test_and_set_explicit(flag, memory_order_acquire)) {}
      guarded[0] += 1;
      atomic_flag_clear_explicit(flag, memory_order_release);

      while (atomic_exchange_explicit(p + 9, 1, memory_order_relaxed) != 0) {}
      atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
      guarded[1] += 1;
      atomic_store(p + 9, 0);
    })",
                       {atoms, guarded}, standard),
           64, 16);
    EXPECT_THAT(read(atoms), ElementsAre(128, -192, -63, -1, 64, -2, 63, 0x40000000, 0, 0));
    EXPECT_THAT(read(guarded), Each(64));
  }
}

TEST_F(Kernels, UseWorkGroupFunctionsAndGenericPointers) {
  cl_mem out = make_buffer(std::vector<int>(140));
  launch(queue,
         make_kernel(R"(
    global int one = 1;
    int spaces(int* p) { return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0); }
    kernel void k(global int* out) {
      local int shared;
      int own;
      const int me = get_local_linear_id();
      out[get_global_linear_id()] =
          (work_group_reduce_add(me) != 70 * 69 / 2) |
          (work_group_scan_inclusive_add(1l << 32) != (me + 1l) << 32) << 1 |
          (work_group_scan_exclusive_max((float)me) != (me == 0 ? -INFINITY : me - 1)) << 2 |
          (work_group_broadcast((double)me, 40) != 40) << 3 |
          (!work_group_any(me == 69) || work_group_all(me != 3)) << 4 |
          (spaces(out) != one || spaces(&shared) != 2 || spaces(&own) != 4) << 5 |
          (ctz(8 << me % 4) != 3 + me % 4) << 6;
    })",
                     {out}, "-cl-std=CL2.0"),
         140, 70);
  EXPECT_THAT(read(out), Each(0));
}

// An optimizer that threads jumps would move the critical section behind the loop.
TEST_F(Kernels, TakeALockInsideItsLoop) {
  cl_mem state = make_buffer({0, 0});
  launch(queue,
         make_kernel(R"(kernel void k(global int* state) {
    bool done = false;
    while (!done) {
      if (atomic_cmpxchg(state, 0, 1) == 0) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        state[1] += 1;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(state, 0);
        done = true;
      }
    }
  })",
                     {state}),
         64, 64);
  EXPECT_THAT(read(state), ElementsAre(0, 64));
}

TEST_F(Kernels, RunInUnevenGroups) {
  const size_t global[] = {45, 7}, local[] = {40, 4};
  cl_mem out = make_buffer(std::vector<int>(global[0] * global[1]));
  const char* const source = R"(
kernel void k(global int* out) {
  const int size = get_local_size(0) * get_local_size(1);
  const bool counts = work_group_reduce_add(1) == size &&
                      work_group_scan_exclusive_add(1) == get_local_linear_id();
  out[get_global_linear_id()] = counts && get_global_size(1) == 7 ? size : -1;
})";
  cl_kernel even = make_kernel(source, {out}, "-cl-std=CL3.0 -cl-uniform-work-group-size");
  EXPECT_EQ(clEnqueueNDRangeKernel(queue, even, 2, nullptr, global, local, 0, nullptr, nullptr),
            CL_INVALID_WORK_GROUP_SIZE);
  ASSERT_OK(clEnqueueNDRangeKernel(queue, make_kernel(source, {out}, "-cl-std=CL3.0"), 2, nullptr,
                                   global, local, 0, nullptr, nullptr));
  const std::vector<int> sizes = read(out);
  for (size_t i = 0; i < sizes.size(); ++i)
    ASSERT_EQ(sizes[i], (i % global[0] < 40 ? 40 : 5) * (i / global[0] < 4 ? 4 : 3)) << i;
}

}  // namespace
}  // namespace gridlock::opencl
