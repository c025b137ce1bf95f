// The CUDA core, on a platform of its own with two devices.
#include <gmock/gmock.h>

#include <array>
#include <memory>
#include <string>

#include "api/common/call.h"
#include "api/cuda/attributes.h"
#include "api/cuda/graph_launch.h"
#include "api/cuda/images.h"
#include "api/cuda/launches.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"
#include "base/files.h"
#include "base/unsupported.h"
#include "device/work.h"
#include "report/records.h"

#ifdef __DRIVER_TYPES_H__
#error "the core includes a header of the runtime"
#endif

namespace gridlock::cuda {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kPtx = R"(
.version 8.0
.target sm_90
.address_size 64
.global .align 4 .u32 total = 100;

.visible .entry add(.param .u64 result, .param .u32 term) {
  .reg .b32 r<2>;
  .reg .b64 at;
  ld.param.u64 at, [result];
  ld.param.u32 r0, [term];
  ld.global.u32 r1, [total];
  add.u32 r1, r1, r0;
  st.global.u32 [total], r1;
  st.global.u32 [at], r1;
  ret;
}

.visible .entry shaped() .reqntid 8, 4 { ret; }
.visible .func helper() { ret; }
)";

template <class Function>
CUresult error_of(const Function& function) {
  try {
    function();
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    return failure.error;
  }
}

class Core : public testing::Test {
 protected:
  static Stream& legacy(Context& context) { return default_stream(context, false); }

  Stream& new_stream(Context& context, unsigned flags) {
    return driver.streams[create_stream(context, flags)];
  }

  static CUmodule load(Context& context) { return load_module(context, ptx_in_image(kPtx)); }

  static CUDA_KERNEL_NODE_PARAMS shape(CUfunction function, const Dim3& block,
                                       void** arguments = nullptr, void** extra = nullptr) {
    return {function, 1, 1, 1, block[0], block[1], block[2], 0, arguments, extra, nullptr, nullptr};
  }

  void add(Stream& stream, CUmodule module, Address result, unsigned term) {
    std::array<void*, 2> arguments{&result, &term};
    launch(stream, shape(find_function(driver, module, "add"), {1, 1, 1}, arguments.data()));
  }

  unsigned read(Context& context, Address address) {
    unsigned value = 0;
    transfer(legacy(context),
             copy_node(driver, copy_of({address_of(&value)}, {address}, sizeof value)));
    return value;
  }

  // A place in the stream's order.
  device::Event mark(Stream& stream) { return platform.submit(stream.stream, {}); }

  const TemporaryFolder folder;
  const report::Settings settings{.folder = folder.path(), .gpu = "hopper"};
  report::Recorder recorder{settings};
  device::Platform platform{settings, recorder, [] {}, 2};
  const api::Call call{"the test"};
  Driver driver{platform};
  Context& first = create_context(driver, 0, 0);
  Context& second = create_context(driver, 1, 0);
};

TEST_F(Core, TwoContextsOnTwoDevicesRunTheirOwnModules) {
  CUmodule here = load(first), there = load(second);
  const Address x = allocate(first, 4, Origin::kDevice), y = allocate(second, 4, Origin::kDevice);
  add(legacy(first), here, x, 1);
  add(legacy(second), there, y, 20);
  add(legacy(first), here, x, 2);
  EXPECT_EQ(read(first, x), 103);
  EXPECT_EQ(read(second, y), 120);
  EXPECT_EQ(error_of([&] { add(legacy(second), here, y, 1); }), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Core, EachDeviceHasItsOwnMemoryAndIdentity) {
  const Address most = allocate(second, device::kMemoryBytes - 8, Origin::kDevice);
  EXPECT_EQ(platform.find(most)->device, 1);
  EXPECT_EQ(error_of([&] { allocate(second, 9, Origin::kDevice); }), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(platform.find(allocate(first, 9, Origin::kDevice))->device, 0);
  EXPECT_EQ(platform.bytes_in_use(0), 9);
  EXPECT_NE(device_bus_id(first.device), device_bus_id(second.device));
  EXPECT_EQ(error_of([&] { create_context(driver, 2, 0); }), CUDA_ERROR_INVALID_DEVICE);
}

TEST_F(Core, ALegacyStreamOrdersOnlyTheBlockingStreamsOfItsContext) {
  const device::Event blocking = mark(new_stream(first, CU_STREAM_DEFAULT));
  const device::Event independent = mark(new_stream(first, CU_STREAM_NON_BLOCKING));
  const device::Event foreign = mark(new_stream(second, CU_STREAM_DEFAULT));
  const device::Event own = mark(legacy(first));
  EXPECT_TRUE(blocking->precedes(*own));
  EXPECT_FALSE(independent->precedes(*own));
  EXPECT_FALSE(foreign->precedes(*own));
  EXPECT_TRUE(own->precedes(*mark(default_stream(first, true))));
  EXPECT_FALSE(own->precedes(*mark(new_stream(first, CU_STREAM_NON_BLOCKING))));
  EXPECT_FALSE(own->precedes(*mark(new_stream(second, CU_STREAM_DEFAULT))));
  EXPECT_FALSE(own->precedes(*mark(legacy(second))));
}

TEST_F(Core, SynchronizingAContextOrdersOnlyItsWork) {
  const device::Event foreign = mark(legacy(second));
  const device::Event own = mark(new_stream(first, CU_STREAM_NON_BLOCKING));
  synchronize(first);
  const device::Event later = mark(legacy(first));
  EXPECT_TRUE(own->precedes(*later));
  EXPECT_FALSE(foreign->precedes(*later));
}

TEST_F(Core, AnEventOrdersWorkAcrossDevices) {
  const Address x = allocate(first, 4, Origin::kDevice);
  CUevent done = create_event(first, 0);
  add(legacy(first), load(first), x, 5);
  record_event(legacy(first), done, false);
  wait_for_event(legacy(second), done, false);
  EXPECT_TRUE(driver.events[done].recorded->precedes(*mark(legacy(second))));
  EXPECT_EQ(read(second, x), 105);
  EXPECT_EQ(error_of([&] { record_event(legacy(second), done, false); }),
            CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Core, DestroyingAContextFreesWhatItOwnsAndNothingElse) {
  const auto fill = [&](Context& context) {
    CUmodule module = load(context);
    allocate(context, 1000, Origin::kDevice);
    CUgraph graph = create_graph(context);
    CUgraphNode node = add_node(driver.graphs[graph], {}, {});
    return [=, this, function = find_function(driver, module, "add"),
            stream = create_stream(context, 0), event = create_event(context, 0),
            pool = create_pool(context), executable = instantiate(driver.graphs[graph], 0)] {
      return std::array{
          driver.modules.contains(module), driver.functions.contains(function),
          driver.streams.contains(stream), driver.events.contains(event),
          driver.pools.contains(pool),     driver.graphs.contains(graph),
          driver.vertices.contains(node),  driver.executable_graphs.contains(executable)};
    };
  };
  const auto alive_in_first = fill(first), alive_in_second = fill(second);
  destroy(first);
  EXPECT_THAT(alive_in_first(), testing::Each(false));
  EXPECT_THAT(alive_in_second(), testing::Each(true));
  EXPECT_EQ(platform.bytes_in_use(0), 0);
  EXPECT_EQ(platform.bytes_in_use(1), 1004);
  EXPECT_EQ(error_of([&] { require_alive(first); }), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

TEST_F(Core, AResetFreesModulesAndTheirVariables) {
  CUmodule module = load(first);
  const std::weak_ptr<isa::Module> code = driver.modules[module].loaded.code;
  const Address x = allocate(first, 4, Origin::kDevice);
  add(legacy(first), module, x, 1);
  reset(first);
  EXPECT_EQ(platform.bytes_in_use(0), 0);
  EXPECT_TRUE(code.expired());
}

TEST_F(Core, TheLastReleaseResetsAPrimaryContext) {
  Context& primary = primary_context(driver, 1);
  primary.retains = 2;
  allocate(primary, 16, Origin::kDevice);
  release_primary_context(primary);
  EXPECT_EQ(platform.bytes_in_use(1), 16);
  release_primary_context(primary);
  EXPECT_EQ(platform.bytes_in_use(1), 0);
  EXPECT_EQ(error_of([&] { release_primary_context(primary); }), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(error_of([&] { destroy(primary); }), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(Core, ALaunchOutlastsItsModule) {
  CUmodule module = load(first);
  CUfunction function = find_function(driver, module, "shaped");
  const Address x = allocate(first, 4, Origin::kDevice);
  add(legacy(first), module, x, 7);
  unload_module(driver, module);
  EXPECT_EQ(error_of([&] {
              launch(legacy(first), shape(function, {8, 4, 1}));
            }),
            CUDA_ERROR_INVALID_HANDLE);
  synchronize(first);
  EXPECT_EQ(read(first, x), 107);
  EXPECT_EQ(platform.bytes_in_use(0), 4);
}

TEST_F(Core, OnlyKernelsAreFunctions) {
  CUmodule module = load(first);
  EXPECT_EQ(find_function(driver, module, "add"), find_function(driver, module, "add"));
  for (const char* name : {"helper", "total", "absent"}) {
    EXPECT_EQ(find_function(driver, module, name), nullptr) << name;
  }
}

TEST_F(Core, ABlockMustHaveTheShapeThatReqntidGives) {
  CUfunction shaped = find_function(driver, load(first), "shaped");
  const auto error_for = [&](const Dim3& block) {
    return error_of([&] { kernel_node(driver, shape(shaped, block)); });
  };
  EXPECT_EQ(error_for({8, 4, 1}), CUDA_SUCCESS);
  for (const Dim3& block : {Dim3{8, 2, 1}, Dim3{4, 8, 1}, Dim3{32, 1, 1}, Dim3{8, 4, 2}}) {
    EXPECT_EQ(error_for(block), CUDA_ERROR_INVALID_VALUE);
  }
}

TEST_F(Core, ArgumentsMayComeInOneBuffer) {
  CUfunction function = find_function(driver, load(first), "add");
  std::array<std::uint64_t, 2> buffer{allocate(first, 4, Origin::kDevice), 9};
  std::size_t size = 11;
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER,
                             buffer.data(), CU_LAUNCH_PARAM_END};
  const auto run = [&] {
    launch(legacy(first), shape(function, {1, 1, 1}, nullptr, extra.data()));
  };
  EXPECT_EQ(error_of(run), CUDA_ERROR_INVALID_VALUE);
  size = 12;
  run();
  EXPECT_EQ(read(first, buffer[0]), 109);
}

TEST_F(Core, ACapturedGraphRunsOnlyWhenLaunched) {
  Stream& stream = new_stream(second, CU_STREAM_DEFAULT);
  CUmodule module = load(second);
  const Address x = allocate(second, 4, Origin::kDevice);
  begin_capture(stream, nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL);
  add(stream, module, x, 3);
  // Another context's legacy stream has nothing to do with the capture.
  EXPECT_EQ(error_of([&] { enqueue(legacy(first), {}); }), CUDA_SUCCESS);
  CUgraphExec graph = instantiate(driver.graphs[end_capture(stream)], 0);
  launch_graph(graph, stream);
  launch_graph(graph, stream);
  EXPECT_EQ(read(second, x), 106);
}

// A header, and one entry of plain PTX for compute_90.
std::string fat_binary_of(const std::string& text) {
  const std::array<std::uint64_t, 10> headers{
      0x0010'0001'ba55'ed50,  64 + text.size(), std::uint64_t{64} << 32 | 1, text.size(), 0,
      std::uint64_t{90} << 32};
  return std::string(reinterpret_cast<const char*>(headers.data()), sizeof headers) + text;
}

TEST(Images, TextAFatBinaryAndItsWrapperGiveTheSamePtx) {
  const std::string binary = fat_binary_of(kPtx);
  const std::array<std::uint64_t, 3> wrapper{0x1'4662'43b1, address_of(binary.data())};
  EXPECT_THAT(ptx_in_image(kPtx), ElementsAre(kPtx));
  EXPECT_THAT(ptx_in_image(binary.data()), ElementsAre(kPtx));
  EXPECT_THAT(ptx_in_image(wrapper.data()), ElementsAre(kPtx));
  EXPECT_THAT(ptx_in_file(binary), ElementsAre(kPtx));
}

TEST(Images, ACubinOrAFileThatIsCutShortIsRefusedWithTheCause) {
  EXPECT_THAT([] { ptx_in_image("\177ELF\2\1"); }, ThrowsMessage<Unsupported>(HasSubstr("cubin")));
  EXPECT_THAT([] { ptx_in_file(fat_binary_of(kPtx).substr(0, 100)); },
              ThrowsMessage<Unsupported>(HasSubstr("cut short")));
}

}  // namespace
}  // namespace gridlock::cuda
